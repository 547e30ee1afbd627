name: jobs

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 6 * * *"

env:
  NOMAD_ADDR: ${{ vars.NOMAD_ADDR }}
  VAULT_ADDR: ${{ vars.VAULT_ADDR }}

jobs:
  jobs:
    # The runner has inlay installed, and reaches Nomad and Vault.
    runs-on: self-hosted
    concurrency: jobs-${{ github.ref }}
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - name: Get this run's JWT
        uses: actions/github-script@v7
        with:
          script: |
            const jwt = await core.getIDToken('deploy')
            core.setSecret(jwt)
            core.exportVariable('CI_JWT', jwt)
      - name: Check
        run: inlay job check -offline jobs
      - name: Plan, with no secret read
        if: github.event_name == 'pull_request'
        run: inlay job plan -no-read -markdown -detailed-exitcode jobs > plan.md || test $? = 2
      - name: Post the plan
        if: github.event_name == 'pull_request' && !cancelled()
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: gh pr comment "$PULL_REQUEST" --body-file plan.md
      - name: Deploy
        if: github.event_name == 'push'
        run: inlay job run -parallel 4 jobs
      - name: Roll out changed secrets
        if: github.event_name == 'schedule'
        run: inlay job run -stale -parallel 4 jobs && inlay job prune -all
