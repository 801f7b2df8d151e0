name: cache
description: Caches the crates, build output and conda programs of one job. A release builds without it.

runs:
  using: composite
  steps:
    - uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: |
          ~/.cargo/registry
          ~/.cache/lifecycle-guard
          target
          fuzz/target
        key: ${{ runner.os }}-${{ github.job }}-${{ hashFiles('Cargo.lock', 'fuzz/Cargo.lock', 'xtask/baselines/Cargo.lock', 'Makefile', '.github/actions/setup/action.yml') }}
        restore-keys: ${{ runner.os }}-${{ github.job }}-
