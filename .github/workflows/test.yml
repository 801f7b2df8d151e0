name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes/pod-security-admission
          ref: 98a420523f462a111071af9c14e7bfae3ff0ffbf
          path: target/pod-security-admission
      - uses: ./.github/actions/setup
      - run: sudo apt-get update && sudo apt-get install -y docker-registry
      - run: make test POD_SECURITY_DATA="$PWD/target/pod-security-admission/test/testdata"
      - run: make demo e2e-tests
      - name: Run the recorded requests in kwctl
        run: make e2e-tests KUBEWARDEN_BIN="$(dirname "$(command -v kwctl)")" TESTS=kubewarden::kwctl
      - run: make playground-tests CHROMIUM="$(command -v google-chrome)"
      - run: make lint

  dependencies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: EmbarkStudios/cargo-deny-action@bb119f768ea239e765aeaef5769558d4f21213aa # v2.1.5
        with:
          arguments: --workspace
          rust-version: "1.100"
