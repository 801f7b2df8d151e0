description: >
  An environment variable that is named like a credential takes its value from a Secret, or from another variable.
  The check is on `valueFrom`, because a violation on `value` would quote the credential.
settings:
  fields:
    - name: no-literal-credentials
      each: container
      forEach: env
      when:
        - {path: name, oneOf: ["*PASSWORD", "*_SECRET", "*_TOKEN", "*API_KEY", "*SECRET_ACCESS_KEY"]}
        - {path: value, noneOf: ["$(*)"]}
      path: valueFrom
      required: true
      message: move the value to a Secret
tests:
  - name: accepts a Secret reference, a variable reference and a file name
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - name: app
            image: app:1
            env:
              - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
              - {name: PGPASSWORD, value: $(DB_PASSWORD)}
              - {name: API_TOKEN_FILE, value: /etc/api/token}
    expect: {outcome: patched}
  - name: denies a literal password
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, env: [{name: DB_PASSWORD, value: example}]}]}
    expect:
      outcome: denied
      violations: [{rule: fields/no-literal-credentials, path: 'spec.containers[0].env[0].valueFrom'}]
