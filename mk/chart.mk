IMAGE ?= debug-scheduler:$(shell sed -n 's/^appVersion: //p' charts/debug-scheduler/Chart.yaml)
# When empty, the Dockerfile's own.
BASE_IMAGE ?=

.PHONY: image manifests test-image

image: ## Build the image with Docker; IMAGE=NAME:TAG names it
	docker build --tag $(IMAGE) $(addprefix --build-arg BASE_IMAGE=,$(BASE_IMAGE)) .

manifests: $(DEV) ## Give the chart pyproject.toml's version, and regenerate deploy/ from it
	$(BIN)/python -m e2e.chart.release

test-image: $(DEV) ## Build the image with buildah and schedule a pod with it
	@test "$$(id -u)" = 0 && command -v buildah >/dev/null && command -v debootstrap >/dev/null \
		|| { echo "This needs root, buildah and debootstrap."; exit 1; }
	$(BIN)/pytest e2e/chart/test_image.py $(ARGS)
