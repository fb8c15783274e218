# Pushing the tag v1.2.3 publishes the files of `make dist`, where scripts/action looks for them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}

jobs:
  build:
    name: Build
    uses: ./.github/workflows/build.yml # zizmor: ignore[self-repository] actionlint knows no other form.

  publish:
    name: Publish
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to make the release
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
      - name: Check that the tag is the Makefile's VERSION
        run: ls "cudastrap-${GITHUB_REF_NAME#v}-linux-x86_64.tar.gz" && sha256sum --check SHA256SUMS
      - name: Make the release
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." -- *
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
