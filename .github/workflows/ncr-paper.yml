# The whole NCR study, for each tag, on request, and whenever monthly.yml calls it.
# The datasets are downloaded each time. Most may not be passed on, and a fork's pull request can read a cache.
name: ncr-paper

on:
  push:
    tags: ["*"]
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  study:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .
      - run: ncrbench run ncr-paper
      - run: ncrbench report --quiet results/ncr-paper
      # Only the report is kept: most of these datasets may not be passed on.
      - uses: actions/upload-artifact@v7
        with:
          name: ncr-paper
          path: |
            results/ncr-paper/report.html
            results/ncr-paper/results.csv
            results/ncr-paper/stats.csv
            results/ncr-paper/tables
            results/ncr-paper/figures
