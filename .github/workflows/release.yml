# Builds the packages of a tag, tries each, and keeps them as artifacts. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v7
        with:
          name: failshut-${{ runner.arch }}
          path: target/dist
          if-no-files-found: error
