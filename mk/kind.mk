KIND_CLUSTER ?= debug-scheduler
KIND_CONFIG ?= e2e/kind/cluster.yaml
# When empty, kind chooses the image.
KIND_NODE_IMAGE ?=

KIND_KUBECONFIG = build/kind-$(KIND_CLUSTER).kubeconfig
# Every command is given this file, so that the user's own kubeconfig is neither read nor changed.
IN_KIND = --kubeconfig $(KIND_KUBECONFIG)
KUBECTL = kubectl $(IN_KIND)
FIRST_POD = {"spec": {"schedulerName": "debug-scheduler", "terminationGracePeriodSeconds": 1}}
SHOWN = $(addprefix kube-scheduler-simulator.sigs.k8s.io/,filter-result finalscore-result) debug-scheduler/summary

needs = for tool in $(1); do command -v $$tool >/dev/null || missing="$$missing $$tool"; done; \
	test -z "$$missing" || { echo "make $@ needs these on the PATH:$$missing" >&2; exit 1; }
needs_engine = docker info >/dev/null || { echo "make $@ needs a running Docker engine." >&2; exit 1; }

.PHONY: kind-up kind-down e2e-kind

# The tag stays the same when the code changes, so the image's ID is what restarts the scheduler.
# The first pod only sleeps. It uses the scheduler's image because every node has that already.
kind-up: ## Make a kind cluster that runs the chart; needs Docker, kind, Helm and kubectl
	@$(call needs,docker kind helm kubectl)
	@$(needs_engine)
	@$(MAKE) --no-print-directory image
	@mkdir -p build
	kind get clusters | grep -qxF $(KIND_CLUSTER) || kind create cluster --name $(KIND_CLUSTER) $(IN_KIND) \
		--config $(KIND_CONFIG) $(addprefix --image ,$(KIND_NODE_IMAGE))
	kind export kubeconfig --name $(KIND_CLUSTER) $(IN_KIND)
	kind load docker-image $(IMAGE) --name $(KIND_CLUSTER)
	$(KUBECTL) wait nodes --all --for condition=Ready --timeout 10m
	image=$(IMAGE); helm upgrade --install debug-scheduler charts/debug-scheduler $(IN_KIND) \
		--namespace kube-system --reset-values --wait --timeout 10m \
		--set-string "image.repository=$${image%:*},image.tag=$${image##*:}" \
		--set-string "podAnnotations.image-id=$$(docker image inspect --format '{{.Id}}' $$image)" >/dev/null
	$(KUBECTL) delete pod first --ignore-not-found
	$(KUBECTL) run first --image $(IMAGE) --image-pull-policy Never --overrides '$(FIRST_POD)' --command -- sleep infinity
	$(KUBECTL) wait pod first --for condition=Ready --timeout 10m
	@for key in $(SHOWN); do printf '\n%s:\n' $$key; \
		$(KUBECTL) get pod first --output go-template="{{index .metadata.annotations \"$$key\" | println}}" || exit; done
	@printf '\nThose are three annotations of the pod "first". To use the cluster, and see the rest:\n\n'
	@printf '  export KUBECONFIG="%s"\n  kubectl describe pod first\n' "$(abspath $(KIND_KUBECONFIG))"

kind-down: ## Remove the kind cluster
	@$(call needs,docker kind)
	@$(needs_engine)
	@mkdir -p build
	kind delete cluster --name $(KIND_CLUSTER) $(IN_KIND)
	rm -f $(KIND_KUBECONFIG)

e2e-kind: $(DEV) ## Test the installed chart on the real nodes of `make kind-up`
	@$(call needs,helm kubectl)
	@test -f $(KIND_KUBECONFIG) || { echo "There is no cluster yet: run make kind-up first." >&2; exit 1; }
	KIND_KUBECONFIG=$(KIND_KUBECONFIG) $(BIN)/pytest --verbose --durations=0 e2e/kind/test_*.py $(ARGS)
