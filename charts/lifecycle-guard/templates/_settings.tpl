{{/* Each helper takes a state dict: `root`, and the keys that earlier helpers have set. */}}

{{/* Sets `settings`, `ruleSets` (the top level and each profile), `fields` and `hasPodRule`. */}}
{{- define "lifecycle-guard.resolveSettings" -}}
{{- $settings := deepCopy .root.Values.settings -}}
{{- $defaults := dict "podSecurity" (dict "level" "baseline") "podDefaults" true -}}
{{- $ruleSets := list (deepCopy $settings) -}}
{{- range $key, $value := $defaults -}}
  {{- if kindIs "invalid" (index $settings $key) }}{{ $_ := set (first $ruleSets) $key $value }}{{ end -}}
{{- end -}}
{{- range $settings.profiles }}{{ $ruleSets = append $ruleSets (.settings | default dict) }}{{ end -}}

{{- $fields := list -}}
{{- $hasPodRule := false -}}
{{- range $ruleSets -}}
  {{- $fields = concat $fields (.fields | default list) -}}
  {{- $isPrivileged := eq (toJson (omit (.podSecurity | default dict) "action" "version")) `{"level":"privileged"}` -}}
  {{- $hasPodSecurity := and (include "lifecycle-guard.isEnabled" .podSecurity) (not $isPrivileged) -}}
  {{- $pullsImages := include "lifecycle-guard.isEnabled" .alwaysPullImages -}}
  {{- if or $hasPodSecurity $pullsImages .podDefaults .images }}{{ $hasPodRule = true }}{{ end -}}
{{- end -}}
{{- range $fields }}{{ if .each }}{{ $hasPodRule = true }}{{ end }}{{ end -}}

{{- if and $hasPodRule (kindIs "invalid" $settings.existingWorkloads) -}}
  {{- $_ := set $settings "existingWorkloads" dict -}}
{{- end -}}
{{- $existing := $settings.existingWorkloads -}}
{{- if and (kindIs "map" $existing) (not (kindIs "string" $existing.skipDefaults)) -}}
  {{- if not (dig "skipDefaults" true $existing) -}}
    {{- $_ := unset $existing "skipDefaults" -}}
  {{- else if $existing.createdBefore -}}
    {{- $_ := set $existing "skipDefaults" true -}}
  {{- else -}}
    {{- fail (printf "settings.existingWorkloads needs a time in skipDefaults or createdBefore: the pods of workloads created before that time get no podDefaults. For a first installation, set skipDefaults to the current time: %s. Set settings.existingWorkloads to false to validate every pod as new." (dateInZone "2006-01-02T15:04:05Z" now "UTC")) -}}
  {{- end -}}
{{- end -}}
{{- $_ := set . "settings" $settings -}}
{{- $_ := set . "ruleSets" $ruleSets -}}
{{- $_ := set . "fields" $fields -}}
{{- $_ := set . "hasPodRule" $hasPodRule -}}
{{- end -}}

{{/* Prints "true" for `true` and for any map. An empty map enables a rule with its defaults. */}}
{{- define "lifecycle-guard.isEnabled" -}}
{{- if or (kindIs "map" .) . }}true{{ end -}}
{{- end -}}

{{/* Prints the `group`, `version` and `resource` of `kind`, which is written as Kind.group. */}}
{{- define "lifecycle-guard.resolveKind" -}}
{{- $entry := get .root.Values.customKinds .kind | default (get (.root.Files.Get "files/kinds.yaml" | fromYaml) .kind) -}}
{{- if not $entry -}}
  {{- fail (printf "%s is not a built-in kind. Correct it, or add its resource to the values: customKinds: {%s: {resource: <plural name>}}" .kind .kind) -}}
{{- end -}}
{{- dict "group" (splitList "." .kind | rest | join ".") "version" ($entry.version | default "*") "resource" $entry.resource | toJson -}}
{{- end -}}

{{- define "lifecycle-guard.listWorkloadKinds" -}}
[ReplicationController, DaemonSet.apps, Deployment.apps, ReplicaSet.apps, StatefulSet.apps, CronJob.batch, Job.batch]
{{- end -}}

{{/* Prints the settings of the nodeDrain policy. Only an exemption by user or group can match a Node. */}}
{{- define "lifecycle-guard.buildNodeDrainSettings" -}}
{{- $exemptions := list -}}
{{- range .settings.exemptions -}}
  {{- $isByUser := not (or .namespaces .namespaceLabels .images .values .readOnlyMounts) -}}
  {{- if and $isByUser (has "nodeDrain" (.rules | default (list "nodeDrain"))) -}}
    {{- $exemptions = append $exemptions (set (deepCopy .) "rules" (list "nodeDrain")) -}}
  {{- end -}}
{{- end -}}
{{- set (pick .settings "nodeDrain" "helpText") "exemptions" $exemptions | toJson -}}
{{- end -}}
