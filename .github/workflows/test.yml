name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes/pod-security-admission
          ref: 98a420523f462a111071af9c14e7bfae3ff0ffbf
          path: pod-security-admission
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: make test POD_SECURITY_DATA="$PWD/pod-security-admission/test/testdata"
      - run: make test-debug-assertions
      - run: make demo
      - name: Decode the host payloads with the SDK's types
        run: cargo test --locked --manifest-path xtask/baselines/Cargo.toml --package sdk-decode --target-dir target

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: sudo apt-get update && sudo apt-get install -y docker-registry
      - run: make e2e-tests
      - name: Run the recorded requests in kwctl
        run: make e2e-tests KUBEWARDEN_BIN="$(dirname "$(command -v kwctl)")" TESTS=kubewarden::kwctl

  playground:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: make playground-tests CHROMIUM="$(command -v google-chrome)"

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: make lint

  dependencies:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: EmbarkStudios/cargo-deny-action@bb119f768ea239e765aeaef5769558d4f21213aa # v2.1.5
        with:
          arguments: --workspace
          rust-version: "1.100"

  fuzz:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        target: [field_path, image_reference, requests, settings]
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: cargo install --locked cargo-fuzz
      - run: make fuzz TARGET=${{ matrix.target }}
      - name: Print the failing inputs
        if: failure()
        run: find fuzz/artifacts -type f -print -exec base64 {} \;

  newest-pod-security:
    # The default branch shows a new control or version before a release has it.
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes/pod-security-admission
          path: pod-security-admission
      - uses: ./.github/actions/setup
      - uses: ./.github/actions/cache
      - run: make test POD_SECURITY_DATA="$PWD/pod-security-admission/test/testdata"
