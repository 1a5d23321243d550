name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      # The README's commands, in the shells that it names.
      - if: runner.os != 'Windows'
        run: |
          python3 -m venv .venv
          . .venv/bin/activate
          pip install -q -e ".[dev]"
          pytest
      - if: runner.os == 'Windows'
        shell: powershell
        run: |
          python -m venv .venv
          $env:PATH = "$PWD\.venv\Scripts;$env:PATH"
          pip install -q -e ".[dev]"
          pytest
