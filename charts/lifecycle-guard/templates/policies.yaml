{{- /* Each stage has its own policy names, because Kubewarden rejects a change from protect to monitor mode. */ -}}
{{- $state := dict "root" . "usage" (dict "bytes" 0) -}}
{{- include "lifecycle-guard.resolveSettings" $state -}}
{{- include "lifecycle-guard.collectKinds" $state -}}
{{- include "lifecycle-guard.collectLookups" $state -}}
{{- $isEnforced := eq .Values.stage "enforce" -}}
{{- $hasNodeDrain := include "lifecycle-guard.isEnabled" $state.settings.nodeDrain -}}
{{- if not (or $state.kinds $state.finalizerKinds .Values.additionalRules $hasNodeDrain) -}}
  {{- fail "the settings enable no rule that names a kind: enable one, or set additionalKinds" -}}
{{- end -}}

{{- $suffixes := dict "trial" "-trial" -}}
{{- if $isEnforced }}{{ $suffixes = dict "enforce" "" }}{{ end -}}
{{- if and $isEnforced .Values.validateAfterMutation }}{{ $_ := set $suffixes "validate" "-twin" }}{{ end -}}
{{- range $mode, $suffix := $suffixes -}}
  {{- $kinds := ne $mode "validate" | ternary (concat $state.kinds $state.finalizerKinds) $state.kinds -}}
  {{- $policy := pick $state "root" "settings" "lookups" "reviewsAccess" "usage" -}}
  {{- /* In this mode, templates are validated only with the defaults that the settings list. */ -}}
  {{- if and (eq $mode "validate") (kindIs "invalid" $state.settings.podDefaults) -}}
    {{- $defaults := dict "seccompProfile" "RuntimeDefault" "allowPrivilegeEscalation" false -}}
    {{- $_ := set $policy "settings" (set (deepCopy $state.settings) "podDefaults" $defaults) -}}
  {{- end -}}
  {{- $_ := set $policy "name" (print $.Release.Name $suffix) -}}
  {{- $_ := set $policy "mode" $mode -}}
  {{- $_ := set $policy "failurePolicy" (ternary "Fail" "Ignore" $isEnforced) -}}
  {{- $_ := set $policy "rules" (include "lifecycle-guard.buildRules" (dict "root" $ "kinds" $kinds "scaledKinds" $state.scaledKinds) | fromJsonArray) -}}
  {{- $_ := set $policy "matchConditions" (include "lifecycle-guard.formatMatchConditions" $state) -}}
  {{- if $policy.rules }}{{ include "lifecycle-guard.formatPolicy" $policy }}{{ end -}}
{{- end -}}

{{- /* A separate policy with failurePolicy Ignore, so that an outage does not block the deletion of nodes. */ -}}
{{- if $hasNodeDrain -}}
  {{- $policy := dict "root" . "usage" $state.usage "failurePolicy" "Ignore" "mode" (ternary "validate" "trial" $isEnforced) -}}
  {{- $_ := set $policy "name" (print .Release.Name "-node-drain" (ternary "" "-trial" $isEnforced)) -}}
  {{- $_ := set $policy "settings" (include "lifecycle-guard.buildNodeDrainSettings" $state | fromJson) -}}
  {{- $_ := set $policy "lookups" (list (dict "apiVersion" "v1" "kind" "Pod" "verbs" "get, list, watch")) -}}
  {{- $_ := set $policy "rules" (fromYamlArray `[{apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [DELETE]}]`) -}}
  {{- include "lifecycle-guard.formatPolicy" $policy -}}
{{- end }}
