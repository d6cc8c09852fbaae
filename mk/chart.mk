IMAGE ?= debug-scheduler:$(shell sed -n 's/^appVersion: //p' charts/debug-scheduler/Chart.yaml)

.PHONY: image manifests test-image

image: ## Build the image with Docker; IMAGE=NAME:TAG names it
	docker build --tag $(IMAGE) .

manifests: $(DEV) ## Regenerate deploy/ from the chart
	$(BIN)/python -m e2e.chart.release

test-image: $(DEV) ## Build the image with buildah and schedule a pod with it
	@test "$$(id -u)" = 0 && command -v buildah >/dev/null && command -v debootstrap >/dev/null \
		|| { echo "This needs root, buildah and debootstrap."; exit 1; }
	$(BIN)/pytest e2e/chart/test_image.py $(ARGS)
