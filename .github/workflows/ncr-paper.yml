# The whole NCR study, on a schedule. The datasets are downloaded once and then come from the cache.
name: ncr-paper

on:
  schedule:
    - cron: "17 3 * * 1,4" # twice a week, because GitHub drops a cache that is unused for seven days
  workflow_dispatch:

permissions:
  contents: read

jobs:
  study:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      NCRBENCH_DATA: ${{ github.workspace }}/.datasets
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v6
        with:
          path: .datasets
          key: datasets-${{ hashFiles('datasets.lock') }}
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
