# A GitHub Actions workflow that rehearses a Helm release on each pull request. Copy it to .github/workflows/.
# It passes actionlint, but has never been run.
name: release gate

on:
  pull_request:
    paths: ["chart/**"]

permissions:
  contents: read

jobs:
  rehearse:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v4
      - name: Install debug-scheduler
        env:
          SOURCE: ${{ vars.DEBUG_SCHEDULER_SOURCE }} # A wheel, or a git+https URL of this project.
        run: pip install "$SOURCE"
      - name: Rehearse the release
        shell: bash # This sets pipefail, so that a chart that does not render fails the step.
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          (umask 077 && printf '%s' "$KUBECONFIG_TEXT" > "$KUBECONFIG")
          helm template shop ./chart --namespace shop --include-crds \
            | debug-scheduler simulate --live -n shop -f - --helm-release shop \
                --changed-only --fail-on preemption,budget --report gate.md --report gate.xml
      - name: Show the verdict
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: release-gate
          path: gate.xml
