.PHONY: bench

bench: $(DEV) ## Measure speed and memory beside kube-scheduler; ARGS="basic --rounds 1" picks a part
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m bench $(ARGS)
