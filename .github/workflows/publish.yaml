# Set the repository variable REGISTRY to where the image and the chart go, as HOST/OWNER in lower case.
# GitHub's own registry needs no more. Another needs the secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04 # It comes with Docker, Helm and yq.
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag and the settings
        run: |
          version=$(yq .version charts/debug-scheduler/Chart.yaml)
          test "$GITHUB_REF_NAME" = "v$version" || { echo "::error::The tag must be v$version."; exit 1; }
          test -n "$REGISTRY" || { echo "::error::Set the repository variable REGISTRY."; exit 1; }
          echo "VERSION=$version" >>"$GITHUB_ENV"
      - name: Log in
        env:
          LOGIN: ${{ secrets.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$REGISTRY/debug-scheduler:$VERSION" --push .
      - name: Publish the chart, with that image as its default
        run: |
          yq --inplace '.image.repository = strenv(REGISTRY) + "/debug-scheduler"' charts/debug-scheduler/values.yaml
          helm package charts/debug-scheduler
          helm push "debug-scheduler-$VERSION.tgz" "oci://$REGISTRY/charts"
