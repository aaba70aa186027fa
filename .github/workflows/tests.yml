name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - name: Install
        run: python -m pip install ".[test]"
      # The Windows runner is an administrator, as on a VPS, so OpenCL is found only through the registry.
      - name: Run the commands from a folder with spaces and accents
        run: python -m benchmarks.windows ${{ runner.os == 'Windows' && '--register-opencl' || '' }}
      - name: Hold our calls against the real MetaTrader5 package
        if: runner.os == 'Windows'
        run: python -m benchmarks.real_package
      - name: Test
        run: python -m pytest -n auto

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - run: python -m pip install ".[test,lint]"
      - run: ruff check
      - run: ruff format --check
      - run: mypy
      - run: lint-imports
