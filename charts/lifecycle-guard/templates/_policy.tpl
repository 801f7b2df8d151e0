{{/* Prints the policy `name` with its RBAC. `mode` is that of its settings. */}}
{{- define "lifecycle-guard.formatPolicy" -}}
{{- include "lifecycle-guard.formatRbac" . }}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ quote .name }}
spec:
  module: {{ required "module is required: the URL of the policy module, such as registry://<host>/policies/lifecycle-guard:<tag>" .root.Values.module | quote }}
  policyServer: {{ quote .root.Values.policyServer.name }}
  mutating: {{ eq .mode "enforce" }}
  {{- if eq .mode "trial" }}
  # Otherwise policy-server denies when an evaluation times out.
  mode: monitor
  {{- end }}
  failurePolicy: {{ .failurePolicy }}
  backgroundAudit: {{ eq .mode "enforce" }}
  settings:
    {{- include "lifecycle-guard.formatSettings" . | nindent 4 }}
  {{- $grants := list }}
  {{- range .lookups }}{{ $grants = append $grants (pick . "apiVersion" "kind") }}{{ end }}
  {{- with uniq $grants }}
  contextAwareResources:
    {{- range . }}
    - {apiVersion: {{ quote .apiVersion }}, kind: {{ quote .kind }}}
    {{- end }}
  {{- end }}
  {{- with .root.Values.excludedNamespaces }}
  # An outage of policy-server must not block the pods that would end it.
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
  {{- end }}
  rules:
    {{- range .rules }}
    {{- $prefix := "-" }}
    {{- range $key, $value := . }}
    {{ $prefix }} {{ $key }}: {{ toJson $value | replace `","` `", "` }}
    {{- $prefix = " " }}
    {{- end }}
    {{- end }}
  {{- with .matchConditions }}
  # These requests pass even while policy-server is down.
  {{- nindent 2 . }}
  {{- end }}
{{- end -}}

{{/* Prints `settings` with `mode`, and adds their size to `usage.bytes`. */}}
{{- define "lifecycle-guard.formatSettings" -}}
{{- $settings := deepCopy .settings -}}
{{- if ne .mode "enforce" }}{{ $_ := set $settings "mode" .mode }}{{ end -}}
{{- $yaml := toYaml $settings -}}
{{- /* toYaml reports no error. It prints nothing, or another string. */ -}}
{{- if ne (fromYaml $yaml | toJson) (toJson $settings) -}}
  {{- fail "settings has a string that Helm cannot write as YAML: remove the control characters U+007F to U+009F, U+FFFE and U+FFFF" -}}
{{- end -}}
{{- $_ := set .usage "bytes" (add .usage.bytes (toJson $settings | len)) -}}
{{- if gt .usage.bytes 450000 -}}
  {{- fail (printf "the settings of the policies have at least %d bytes in total, over the limit of 450000 for one PolicyServer; Kubewarden could then update none of its policies" .usage.bytes) -}}
{{- end -}}
{{- $yaml -}}
{{- end -}}
