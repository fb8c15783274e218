# The files of a release, as the artifact "dist", for the other workflows.
name: Build

on:
  workflow_call:

permissions:
  contents: read

jobs:
  dist:
    name: make dist
    runs-on: ubuntu-24.04
    container: debian:12 # zizmor: ignore[unpinned-images] A release takes Debian's newest fixes.
    timeout-minutes: 45
    steps:
      - name: Get what checking out and make need
        run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git make
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make dist unit-tests-windows
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist
          path: build/dist
          if-no-files-found: error
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: unit-tests
          path: |
            build/windows/unit/*.exe
            build/oracle.txt
          if-no-files-found: error
