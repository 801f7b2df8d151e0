{{/*
Sets `kinds` and `scaledKinds`, which the settings validate, `finalizerKinds`, which they only patch, and `ownerKinds`,
the workloads and related kinds that they look up.
*/}}
{{- define "lifecycle-guard.collectKinds" -}}
{{- $additionalKinds := .root.Values.additionalKinds -}}
{{- $kinds := $additionalKinds -}}
{{- $scaledKinds := list -}}
{{- $finalizerKinds := list -}}
{{- $hasExistingWorkloads := false -}}
{{- range prepend .ruleSets .settings -}}
  {{- if include "lifecycle-guard.isEnabled" .existingWorkloads }}{{ $hasExistingWorkloads = true }}{{ end -}}
  {{- if .tolerationSeconds }}{{ $kinds = append $kinds "Pod" }}{{ end -}}
  {{- if toJson .serviceAccountToken | contains "change-" }}{{ $kinds = append $kinds "ServiceAccount" }}{{ end -}}
  {{- range (.finalizers | default dict).ensure }}{{ $finalizerKinds = concat $finalizerKinds .kinds }}{{ end -}}
{{- end -}}
{{- if or .hasPodRule $hasExistingWorkloads -}}
  {{- $kinds = concat $kinds (list "Pod") (include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray) -}}
{{- end -}}
{{- $ownerKinds := list -}}
{{- if $hasExistingWorkloads -}}
  {{- $scaledKinds = list "ReplicaSet.apps" -}}
  {{- $ownerKinds = concat (include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray) (list "ControllerRevision.apps" "ServiceAccount") -}}
{{- end -}}
{{- /* A pod matches the `kinds`, `names` and `labels` of an exemption through its workload. */ -}}
{{- $workloads := include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray -}}
{{- if .settings.exemptionsFrom }}{{ $ownerKinds = concat $ownerKinds $workloads }}{{ end -}}
{{- range .settings.exemptions -}}
  {{- range .kinds | default (empty (or .names .labels) | ternary list $workloads) -}}
    {{- if has . $workloads }}{{ $ownerKinds = concat $ownerKinds $workloads | uniq }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $entry := .fields -}}
  {{- range .kinds -}}
    {{- if ne . "*" -}}
      {{- $kinds = append $kinds . -}}
    {{- else if not $additionalKinds -}}
      {{- fail (printf "the fields entry %q has kinds: [\"*\"], so additionalKinds must list the kinds to send to it" $entry.name) -}}
    {{- end -}}
    {{- end -}}
{{- end -}}
{{- $sentKinds := concat $kinds $finalizerKinds -}}
{{- range $entry := .fields -}}
  {{- if and .kinds (include "lifecycle-guard.readsPath" (dict "entry" $entry "pattern" `^(spec|\*)( (replicas|\*))?$`)) -}}
    {{- $readsWorkload := include "lifecycle-guard.readsPath" (dict "entry" $entry "pattern" `^(spec replicas|metadata name(space)?)$` "negate" true) -}}
    {{- range list "ReplicationController" "Deployment.apps" "ReplicaSet.apps" "StatefulSet.apps" -}}
      {{- if and (has . $sentKinds) (include "lifecycle-guard.namesKind" (dict "entry" $entry "kind" .)) -}}
        {{- $scaledKinds = append $scaledKinds . -}}
        {{- if $readsWorkload }}{{ $ownerKinds = append $ownerKinds . }}{{ end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- /* A pod, a ReplicaSet and a Job take their age from their owners. */ -}}
  {{- if .createdAfter -}}
    {{- $workloadKinds := include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray -}}
    {{- range $kind, $owners := dict "Pod" $workloadKinds "ReplicaSet.apps" (list "Deployment.apps") "Job.batch" (list "CronJob.batch") -}}
      {{- if and (has $kind $sentKinds) (or $entry.each (include "lifecycle-guard.namesKind" (dict "entry" $entry "kind" $kind))) -}}
        {{- $ownerKinds = concat $ownerKinds $owners -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- /* The selector of a pod's owner decides whether `set` may change a label. */ -}}
  {{- if and (hasKey . "set") (has "Pod" $sentKinds) (or .each (include "lifecycle-guard.namesKind" (dict "entry" $entry "kind" "Pod"))) -}}
    {{- if include "lifecycle-guard.readsPath" (dict "entry" (pick . "path" "forEach") "pattern" `^metadata labels( |$)`) -}}
      {{- $ownerKinds = concat $ownerKinds (without (include "lifecycle-guard.listWorkloadKinds" . | fromYamlArray) "Deployment.apps" "CronJob.batch") -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $_ := set . "kinds" $kinds -}}
{{- $_ := set . "scaledKinds" $scaledKinds -}}
{{- $_ := set . "finalizerKinds" $finalizerKinds -}}
{{- $_ := set . "ownerKinds" $ownerKinds -}}
{{- end -}}

{{/* Prints the webhook rules of `kinds` and `scaledKinds`. The audit scanner needs each rule to have one API group. */}}
{{- define "lifecycle-guard.buildRules" -}}
{{- $resources := dict -}}
{{- range $kind := concat .kinds .scaledKinds | uniq -}}
  {{- $type := include "lifecycle-guard.resolveKind" (dict "root" $.root "kind" $kind) | fromJson -}}
  {{- $subresources := ternary (list "pods/ephemeralcontainers" "pods/resize") list (eq $kind "Pod") -}}
  {{- if has $kind $.scaledKinds }}{{ $subresources = list (print $type.resource "/scale") }}{{ end -}}
  {{- range $operations, $names := dict "CREATE,UPDATE" (list $type.resource) "UPDATE" $subresources -}}
    {{- $key := list $type.group $type.version $operations | join " " -}}
    {{- if $names }}{{ $_ := set $resources $key (concat (get $resources $key | default list) $names) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $rules := list -}}
{{- range $key, $names := $resources -}}
  {{- $parts := splitList " " $key -}}
  {{- $rule := dict "apiGroups" (slice $parts 0 1) "apiVersions" (slice $parts 1 2) "resources" (sortAlpha $names) -}}
  {{- $rules = append $rules (set $rule "operations" (splitList "," (last $parts))) -}}
{{- end -}}
{{- concat $rules .root.Values.additionalRules | toJson -}}
{{- end -}}
