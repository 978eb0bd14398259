# Tests and reproduction on each push. In your own project, keep the `reproduce` job and put your
# config and stored results in it: see docs/ci.md.
name: tests

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # Surprise has no wheels for Python 3.15, or for Intel Macs.
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    env:
      PYTHONUTF8: "1" # for the tests' own files; ncrbench names the encoding of each of its own
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Let Chromium start its sandbox
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest --numprocesses auto

  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: make lint test-kernels

  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11" # the lowest that we allow
      - name: Let Chromium start its sandbox
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-lowest

  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: make reproduce
      - name: Reproduce without AVX-512
        run: make reproduce
        env:
          NPY_DISABLE_CPU_FEATURES: X86_V4 AVX512_ICL AVX512_SPR
