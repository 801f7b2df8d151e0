{{/* Prints the matchConditions, with which the API server accepts a request without calling policy-server. */}}
{{- define "lifecycle-guard.formatMatchConditions" -}}
{{- $resources := list -}}
{{- range $kind := without (include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray) "DaemonSet.apps" -}}
  {{- $field := ternary "suspend" "replicas" (hasSuffix ".batch" $kind) -}}
  {{- /* The field, or an annotation that not-scale-down ignores. */ -}}
  {{- $annotations := "deployment kubernetes io (desired|max)-replicas|kubectl kubernetes io last-applied-configuration" -}}
  {{- $pattern := printf `^(spec|\*)( (%s|\*))?$|^(metadata|\*)( (annotations|\*)( (%s|\*))?)?$` $field $annotations -}}
  {{- $isRead := false -}}
  {{- range $entry := $.fields -}}
    {{- if include "lifecycle-guard.namesKind" (dict "entry" $entry "kind" $kind) -}}
      {{- if include "lifecycle-guard.readsPath" (dict "entry" $entry "pattern" $pattern) }}{{ $isRead = true }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- if and (has $kind (concat $.kinds $.finalizerKinds)) (not $isRead) -}}
    {{- $type := include "lifecycle-guard.resolveKind" (dict "root" $.root "kind" $kind) | fromJson -}}
    {{- $resources = append $resources (printf "'%s/%s'" $type.group $type.resource) -}}
  {{- end -}}
{{- end -}}
{{- regexReplaceAll `(?m)^#.*\n` (.root.Files.Get "files/match-conditions.yaml") "" | trim }}
{{- if $resources }}
  # Scale-down and suspension. Remove a resource from the list if a `fields` entry reads its replicas or suspend field.
  - name: not-scale-down
    expression: |
      !(request.operation == 'UPDATE' && object != null && oldObject != null
        && request.resource.group + '/' + request.resource.resource in [
          {{- range $index, $line := chunk 3 $resources }}{{ if $index }},{{ end }}
          {{ join ", " $line }}
          {{- end }}]
        && (request.resource.group == 'batch' ? object.spec.?suspend.orValue(false) == true
          : object.spec.?replicas.orValue(0) <= oldObject.spec.?replicas.orValue(0))
        && (has(request.subResource) && request.subResource != '' ? request.subResource == 'scale'
          : size(object.metadata.?annotations.orValue({})) + size(oldObject.metadata.?annotations.orValue({})) <= 1000
          && [object, oldObject].all(side,
            side.spec.all(k, k in ['replicas', 'suspend']
              || k in object.spec && k in oldObject.spec && object.spec[k] == oldObject.spec[k])
            && side.metadata.all(k, k in ['annotations', 'managedFields', 'resourceVersion', 'generation', 'uid', 'creationTimestamp']
              || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k])
            // The Deployment controller and kubectl apply rewrite these annotations in the same update.
            && side.metadata.?annotations.orValue({}).all(k,
              k in ['deployment.kubernetes.io/desired-replicas', 'deployment.kubernetes.io/max-replicas',
                'kubectl.kubernetes.io/last-applied-configuration']
              || object.metadata.?annotations[?k] == oldObject.metadata.?annotations[?k]))))
{{- end }}
{{- end -}}
