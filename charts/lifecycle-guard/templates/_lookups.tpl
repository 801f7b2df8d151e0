{{/*
Sets `lookups`: the `apiVersion` and `kind` of each read, with its `namespace` and `name` if they are fixed.
Sets `reviewsAccess` if the policy creates SubjectAccessReviews.
*/}}
{{- define "lifecycle-guard.collectLookups" -}}
{{- $lookups := list -}}
{{- $lookupsByGroupAndKind := dict -}}
{{- range .ownerKinds -}}
  {{- $parts := splitList "." . -}}
  {{- $lookup := dict "apiVersion" (append (rest $parts) "v1" | join "/") "kind" (first $parts) -}}
  {{- $_ := set $lookupsByGroupAndKind (reverse $parts | join ".") $lookup -}}
{{- end -}}
{{- range $lookupsByGroupAndKind }}{{ $lookups = append $lookups . }}{{ end -}}
{{- $readsNamespace := false -}}
{{- range concat (.settings.profiles | default list) (.settings.exemptions | default list) -}}
  {{- if or .namespaceLabels .namespaceAnnotations }}{{ $readsNamespace = true }}{{ end -}}
{{- end -}}
{{- range .ruleSets }}{{ if (.podSecurity | default dict).namespaceLabelPrefix }}{{ $readsNamespace = true }}{{ end }}{{ end -}}
{{- if $readsNamespace }}{{ $lookups = append $lookups (dict "apiVersion" "v1" "kind" "Namespace") }}{{ end -}}
{{- range .fields }}{{ with .existsIn }}{{ $lookups = append $lookups . }}{{ end }}{{ end -}}
{{- with .settings.exemptionsFrom -}}
  {{- $lookups = append $lookups (dict "apiVersion" "v1" "kind" "ConfigMap" "namespace" .namespace) -}}
{{- end -}}
{{- $_ := set . "lookups" (uniq $lookups) -}}
{{- if kindIs "map" .settings.existingWorkloads -}}
  {{- range dig "maintainers" (list (dict "policyAdmins" true)) .settings.existingWorkloads -}}
    {{- if .policyAdmins }}{{ $_ := set $ "reviewsAccess" true }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Prints the roles and bindings for `lookups` and `reviewsAccess`, all called `name`. A lookup in a fixed namespace gets a Role there. */}}
{{- define "lifecycle-guard.formatRbac" -}}
{{- $rulesByNamespace := dict -}}
{{- range .lookups -}}
  {{- $kind := prepend (splitList "/" .apiVersion | initial) .kind | join "." -}}
  {{- $type := include "lifecycle-guard.resolveKind" (dict "root" $.root "kind" $kind) | fromJson -}}
  {{- $names := empty .name | ternary "" (printf " resourceNames: [%q]," .name) -}}
  {{- $rule := printf "{apiGroups: [%q], resources: [%q],%s verbs: [%s]}" $type.group $type.resource $names (.verbs | default "get") -}}
  {{- $namespace := .namespace | default "" -}}
  {{- $_ := set $rulesByNamespace $namespace (append (get $rulesByNamespace $namespace | default list) $rule) -}}
{{- end -}}
{{- if .reviewsAccess -}}
  {{- $rule := `{apiGroups: ["authorization.k8s.io"], resources: ["subjectaccessreviews"], verbs: [create]}` -}}
  {{- $_ := set $rulesByNamespace "" (append (get $rulesByNamespace "" | default list) $rule) -}}
{{- end -}}
{{- range $namespace, $rules := $rulesByNamespace }}
{{- $roleKind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $.name }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $roleKind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range uniq $rules }}
  - {{ . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $roleKind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $roleKind }}, name: {{ quote $.name }}}
subjects:
  {{- with $.root.Values.policyServer.serviceAccount }}
  - {kind: ServiceAccount, namespace: {{ quote .namespace }}, name: {{ quote .name }}}
  {{- end }}
{{- end }}
{{- end -}}
