description: >
  An environment variable that is named like a credential takes its value from a Secret, or from another variable. A
  boolean value is not a credential. The violation is on the name, so an exemption can list names in `values`, as for a
  variable that holds the name of a Secret.
settings:
  fields:
    - name: no-literal-credentials
      each: container
      forEach: env
      when: # The globs avoid compiling the regular expression for other names.
        - {path: name, oneOf: ["*WORD", "*ord", "*SECRET", "*ecret", "*TOKEN", "*oken", "*KEY", "*ey"]}
        - path: value
          required: true
          noneOf: ["$(*)", "0", "1", "true", "True", "TRUE", "false", "False", "FALSE", "yes", "YES", "no", "NO"]
      path: name
      notMatches: '(?i).*(password|secret|token|(api|secret|secret.?access).?key)'
      message: move the value of this variable to a Secret, and read it with valueFrom.secretKeyRef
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
      violations: [{rule: fields/no-literal-credentials, path: 'spec.containers[0].env[0].name'}]
  - name: accepts boolean values and an empty value
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - name: app
            image: app:1
            env:
              - {name: ALLOW_EMPTY_PASSWORD, value: "no"}
              - {name: MYSQL_RANDOM_ROOT_PASSWORD, value: "1"}
              - {name: REQUIRE_TOKEN, value: "True"}
              - {name: DB_PASSWORD, value: ""}
    expect: {outcome: patched}
  - name: accepts other names with the same suffixes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - name: app
            image: app:1
            env:
              - {name: SEARCH_KEYWORD, value: shoes}
              - {name: CACHE_KEY, value: shop}
    expect: {outcome: patched}
  - name: denies names in lower and mixed case, and without a prefix
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - name: app
            image: app:1
            env:
              - {name: db_password, value: example}
              - {name: spring.datasource.password, value: example}
              - {name: Auth__ClientSecret, value: example}
              - {name: apiKey, value: example}
              - {name: TOKEN, value: example}
              - {name: SECRET_KEY, value: example}
              - {name: aws_secret_access_key, value: example}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[0].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[1].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[2].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[3].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[4].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[5].name'}
        - {rule: fields/no-literal-credentials, path: 'spec.containers[0].env[6].name'}
  - name: denies a literal token in a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        ephemeralContainers: [{name: debug, image: busybox:1, env: [{name: API_TOKEN, value: example}]}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-literal-credentials, path: 'spec.ephemeralContainers[0].env[0].name'}]
