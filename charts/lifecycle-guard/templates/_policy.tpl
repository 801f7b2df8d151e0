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
    {{- (eq .mode "enforce" | ternary .settings (set (deepCopy .settings) "mode" .mode)) | toYaml | nindent 4 }}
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
