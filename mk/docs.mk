.PHONY: reference

reference: $(DEV) ## Write the pages of docs/reference from the code
	$(BIN)/python -m scripts.generate_reference
	$(BIN)/python -m scripts.generate_versions
