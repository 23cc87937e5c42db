name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          # What is published is built from the source alone.
          cache: false
      - run: VERSION="$GITHUB_REF_NAME" scripts/package.sh
      - run: >-
          gh release create "$GITHUB_REF_NAME" dist/*.tar.gz dist/*.zip dist/SHA256SUMS
          --repo "$GITHUB_REPOSITORY" --verify-tag --notes "Read CHANGELOG.md before you upgrade."
        env:
          GH_TOKEN: ${{ github.token }}
