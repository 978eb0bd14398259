# After 60 days without activity in a public repository, GitHub disables each workflow that has a schedule,
# with its other triggers too. So the schedule has a file to itself. To restart it: gh workflow enable monthly.yml
name: monthly

on:
  schedule:
    - cron: "17 3 1 * *"

permissions:
  contents: read

jobs:
  ncr-paper:
    uses: ./.github/workflows/ncr-paper.yml
