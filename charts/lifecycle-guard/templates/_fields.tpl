{{/* Prints the paths that a `fields` entry reads, as a JSON list. `$.spec[*].a` becomes `spec * a`. */}}
{{- define "lifecycle-guard.listPaths" -}}
{{- $prefix := "" -}}
{{- $paths := list -}}
{{- with .forEach -}}
  {{- $prefix = print . "[*]." -}}
  {{- $paths = list $prefix -}}
{{- end -}}
{{- range regexFindAll `"path":"([^"\\]|\\.)*"` (omit . "default" "set" "append" | toJson) -1 -}}
  {{- $path := (printf "{%s}" . | fromJson).path -}}
  {{- $paths = append $paths (hasPrefix "$" $path | ternary $path (print $prefix $path)) -}}
{{- end -}}
{{- $segments := list -}}
{{- range $paths }}{{ $segments = append $segments (regexReplaceAll `[^\w*-]+` . " " | trim) }}{{ end -}}
{{- toJson $segments -}}
{{- end -}}

{{/* Prints "true" if a path of `entry` matches `pattern`, or with `negate` if one does not. */}}
{{- define "lifecycle-guard.readsPath" -}}
{{- range include "lifecycle-guard.listPaths" .entry | fromJsonArray -}}
  {{- if ne (regexMatch $.pattern .) (not (not $.negate)) }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* Prints "true" if the `kinds` of `entry` include `kind`. */}}
{{- define "lifecycle-guard.namesKind" -}}
{{- $kinds := .entry.kinds | default list -}}
{{- if or (has .kind $kinds) (has "*" $kinds) }}true{{ end -}}
{{- end -}}
