name: setup
description: Installs Rust, Node.js, micromamba and kwctl

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rustup toolchain install 1.100 --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
        rustup default 1.100
    - uses: actions/setup-node@8fccf151e3ba8038c300f83b40c8fd1e94f9c5ce # v7.2.0
      with:
        node-version: 26
    - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39 # v3.2.1
    - uses: kubewarden/github-actions/kwctl-installer@d12b2b18e1f9dbfe15c79c9ecb7149cf956704a7 # v8.1.0
      with:
        # The action's default is older than v1.36.0, the first that reads this policy's metadata.
        kwctl-version: latest
