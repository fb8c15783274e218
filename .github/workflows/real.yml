# What .ci/run cannot try: Windows itself, Microsoft's compiler, and NVIDIA's own servers.
name: Real machines and servers

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * 1" # NVIDIA's files change when ours do not
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: real-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build
    uses: ./.github/workflows/build.yml # zizmor: ignore[self-repository] actionlint knows no other form.

  unit:
    name: Unit tests on Windows
    needs: build
    runs-on: windows-2022
    timeout-minutes: 15
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: unit-tests
          path: build
      - run: status=0; for test in build/windows/unit/*.exe; do "$test" || status=1; done; exit "$status"

  hosted:
    name: CUDA ${{ matrix.cuda }} from NVIDIA, on ${{ matrix.runner }}
    needs: build
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2022, ubuntu-24.04, ubuntu-24.04-arm]
        cuda: ["12", "13"]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: build/dist
      - name: Install the wheel, and pytest
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$BIN/pip" install --no-index --find-links build/dist cudastrap
          "$BIN/pip" install --constraint scripts/requirements.txt pytest
          echo "$BIN" >>"$GITHUB_PATH"
        env:
          BIN: ${{ runner.temp }}/venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}
      - run: pytest --noconftest --verbose tests/hosted
        env:
          HOSTED_CUDA: ${{ matrix.cuda }}
      - name: Try the action
        uses: ./scripts/action # zizmor: ignore[self-repository] actionlint knows no other form.
        with:
          components: nvcc
          cuda: ${{ matrix.cuda }}
          gpu: "8.6"
      - run: nvcc --version && cudastrap verify

  wheels:
    name: make test-real
    runs-on: ubuntu-24.04
    container:
      image: debian:12 # zizmor: ignore[unpinned-images] The same as for a release.
      options: --privileged # The tests make mount and network namespaces.
    timeout-minutes: 120
    steps:
      - name: Get what checking out and make need
        run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: git config --system safe.directory '*' && make test-real
