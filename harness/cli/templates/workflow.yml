# Set the repository variable FAILSHUT_GIT_URL to the git URL that you install failshut from.
name: failshut
on:
  push:
  pull_request:
permissions:
  contents: read
jobs:
  fails-closed:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "${URL:?set the variable FAILSHUT_GIT_URL}" failshut
        env:
          URL: ${{ vars.FAILSHUT_GIT_URL }}
      - run: failshut run -- python3 agent.py
      - run: failshut run failshut-scenarios --out failshut-out/own -- python3 agent.py
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: failshut
          path: failshut-out
