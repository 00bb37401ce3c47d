# Four machines share one search. In your own repository, install failshut in place of
# `cargo xtask failshut`, and use `run ... -- COMMAND` in place of `conformance`.
name: soak
on:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v7
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # Every shard must have the same seed; the commit gives each change new cases.
      - run: >
          cargo xtask failshut conformance --seed "$((16#${GITHUB_SHA:0:12}))" --for 10m
          --shard ${{ matrix.shard }}/4 --out out
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: out
  merge:
    needs: shard
    # Also when a shard has failed or vanished: only the merge gives the verdict.
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: cargo xtask failshut merge shards/* --out merged
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: merged
          path: merged
