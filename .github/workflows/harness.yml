# Runs the whole suite every day on the harness releases that npm serves, to find a broken seam before users do.
name: Harness releases

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  DSH_TELEMETRY_DISABLED: "1"

jobs:
  test:
    name: dsh@${{ matrix.tag }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        tag: [latest, next, alpha]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup update stable
      - name: Install the harness outside the checkout
        env:
          TAG: ${{ matrix.tag }}
        run: |
          npm install --prefix "$RUNNER_TEMP/harness" "@deepseek-ai/dsh@$TAG"
          dsh="$RUNNER_TEMP/harness/node_modules/.bin/dsh"
          "$dsh" --version >> "$GITHUB_STEP_SUMMARY"
          echo "OFFLOAD_TEST_HOST=$dsh" >> "$GITHUB_ENV"
      - run: bash .ci/run
