name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  soak:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: cargo xtask conformance --seed "$((GITHUB_RUN_NUMBER * 1000000000))" --for 30m
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: soak
          path: failshut-out
  engines:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask engines
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: cargo xtask fuzz --for 1h
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: fuzz
          path: fuzz/artifacts
  mutants:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3, 4, 5]
    steps:
      - uses: actions/checkout@v7
      - run: cargo xtask mutants --shard ${{ matrix.shard }}/6
  packages-and-speed:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask subjects
      - run: cargo xtask clients
      - run: cargo xtask dist
      - run: cargo xtask bench
