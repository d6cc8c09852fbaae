# This target has never been run: it needs a Docker engine.

KIND_CLUSTER ?= debug-scheduler-e2e
KIND_KUBECONFIG := $(CURDIR)/build/kind.kubeconfig
KIND := KUBECONFIG="$(KIND_KUBECONFIG)" kind

.PHONY: e2e-kind

# The installed scheduler has its own name, because other tests start one called debug-scheduler.
e2e-kind: $(DEV) ## Install the chart in a new kind cluster and run e2e/ there; needs Docker and kind
	docker build --tag debug-scheduler:e2e .
	mkdir -p build
	$(KIND) create cluster --name $(KIND_CLUSTER) --wait 5m
	set -e; trap '$(KIND) delete cluster --name $(KIND_CLUSTER)' EXIT; \
	$(KIND) load docker-image debug-scheduler:e2e --name $(KIND_CLUSTER); \
	"$$($(BIN)/python -m e2e.chart.tools helm)" install installed charts/debug-scheduler \
		--kubeconfig "$(KIND_KUBECONFIG)" --namespace kube-system --wait \
		--set image.tag=e2e,schedulerName=installed; \
	E2E_KUBECONFIG="$(KIND_KUBECONFIG)" E2E_INSTALLED_SCHEDULER=installed \
		$(BIN)/pytest e2e -m "not slow" $(ARGS)
