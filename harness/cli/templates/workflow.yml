# It needs no secret and no variable, so it runs on a fork's pull request too.
name: failshut
on:
  push:
  pull_request:
permissions:
  contents: read
env:
  # Where pip finds failshut's wheel: a folder of this repository, or the wheel's URL.
  FAILSHUT_WHEELS: wheels
jobs:
  fails-closed:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: pip install --no-index --find-links "$FAILSHUT_WHEELS" failshut
      - run: failshut run -- python3 agent.py
      - run: failshut run failshut-scenarios --out failshut-out/own -- python3 agent.py
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: failshut
          path: failshut-out
