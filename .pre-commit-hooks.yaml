- id: lifecycle-guard
  name: lifecycle-guard check
  description: Checks Kubernetes manifests against lifecycle-guard settings. Needs lifecycle-guard on PATH.
  entry: lifecycle-guard check
  language: system
  # A whole directory is read, so that charts, kustomizations and other YAML files are recognized.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json)$
