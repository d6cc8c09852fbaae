name: kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  kind:
    runs-on: ubuntu-24.04 # It comes with Docker, Helm and kubectl.
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: helm/kind-action@v1
        with:
          version: v0.31.0
          install_only: true
      - run: make kind-up
      - run: make e2e-kind
      - if: failure()
        run: kind export logs --name debug-scheduler build/kind-logs
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: kind-logs
          path: build/kind-logs
      - run: make kind-down
