NODE_IMAGES := build/node

needs_qemu = test "$$(id -u)" = 0 && which buildah debootstrap ip mke2fs openssl qemu-system-x86_64 >/dev/null \
	|| { echo "This needs root, and Debian's buildah debootstrap e2fsprogs iproute2 openssl qemu-system-x86."; exit 1; }

.PHONY: test-node test-kind-vm

# The first command needs the network, and the second has none.
test-node: $(DEV) ## Run the image and the chart on a real kubelet in qemu; logs go to build/node
	@$(needs_qemu)
	$(BIN)/python -m e2e.node.disks $(NODE_IMAGES)
	NODE_IMAGES=$(NODE_IMAGES) unshare --net $(BIN)/pytest --capture=no e2e/node/test_node.py $(ARGS)

# As above, only the first command has a network.
test-kind-vm: $(DEV) ## Run kind-up, e2e-kind and kind-down in qemu, with no registry; logs go to build/kind-vm
	@$(needs_qemu)
	$(BIN)/python -m e2e.node.kind.disks build/kind-vm
	unshare --net $(BIN)/python -m e2e.node.kind.machine build/kind-vm $(ARGS)
