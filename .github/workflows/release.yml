name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash # Enables pipefail

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
      id-token: write # Keyless signing
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: ./.github/actions/setup
      - uses: kubewarden/github-actions/syft-installer@d12b2b18e1f9dbfe15c79c9ecb7149cf956704a7 # v8.1.0
      - uses: sigstore/cosign-installer@881c63bd87e38389154debd8331404ce7ca8a3ab # v4.1.4
      - uses: docker/login-action@8aa5831fb8d48d8f76594c7ddde61ae58019f550 # v4.8.0
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}

      - name: Check that the tag matches the version
        run: |
          grep -qxF "  io.kubewarden.policy.version: ${GITHUB_REF_NAME#v}" metadata.yml
      - name: Replace the placeholder image with the published one
        run: |
          repository="ghcr.io/${GITHUB_REPOSITORY,,}"
          placeholder=registry.example.com/policies/lifecycle-guard
          git grep -lzF "$placeholder" -- metadata.yml artifacthub-pkg.yml README.md docs deploy examples |
            xargs -0 sed -i "s|$placeholder|$repository|g"
          sed -i "s|^module: \"\"|module: registry://$repository:$GITHUB_REF_NAME|" charts/lifecycle-guard/values.yaml
          echo "  io.kubewarden.policy.source: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >> metadata.yml
          echo "IMAGE=$repository:$GITHUB_REF_NAME" >> "$GITHUB_ENV"

      - run: make push dist
      - name: Run and sign the pushed image
        run: |
          kwctl run --request-path test_data/reviews/pod-create-minimal.json "registry://$IMAGE" | jq --exit-status '.allowed and .patch'
          digest=$(kwctl digest "registry://$IMAGE" | sed 's|^registry://||')
          cosign sign --yes "$digest"
          # Kubewarden does not read cosign 3's default bundle format.
          cosign sign --yes --new-bundle-format=false --use-signing-config=false "$digest"
          kwctl verify --github-owner "$GITHUB_REPOSITORY_OWNER" --github-repo "${GITHUB_REPOSITORY#*/}" "registry://$IMAGE"
      - name: Publish the release, with a signed SBOM
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cp annotated-policy.wasm dist/policy.wasm
          cp artifacthub-pkg.yml settings.schema.json dist/
          tar -czf dist/manifests.tar.gz deploy examples
          "$(scripts/conda-bin helm kubernetes-helm=4.2.0)/helm" package charts/lifecycle-guard --destination dist
          syft scan file:Cargo.lock --output spdx-json=dist/sbom.spdx.json
          for file in dist/*; do cosign sign-blob --yes --bundle "$file.sigstore.json" "$file"; done
          gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md dist/*
      # Artifact Hub reads a git branch, and the default branch has the placeholder image.
      - name: Add this version to the artifacthub branch
        run: |
          grep -qF "image: $IMAGE" artifacthub-pkg.yml
          worktree="$RUNNER_TEMP/artifacthub"
          if [ -n "$(git ls-remote --heads origin artifacthub)" ]; then
            git fetch origin artifacthub
            git worktree add -b artifacthub "$worktree" FETCH_HEAD
          else
            git worktree add --orphan -b artifacthub "$worktree"
          fi
          install -D -m 644 -t "$worktree/${GITHUB_REF_NAME#v}" artifacthub-pkg.yml README.md
          git -C "$worktree" add --all
          git -C "$worktree" -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Publish $GITHUB_REF_NAME"
          git push origin artifacthub
