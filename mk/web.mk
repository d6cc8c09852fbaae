.PHONY: browser bench-pages

test test-e2e: browser

# Without a browser its tests are skipped, and say so.
browser:
	@command -v chromium >/dev/null || { \
		if test "$$(id -u)" = 0 && command -v apt-get >/dev/null; then \
			apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; \
		else echo "No chromium on the PATH, so the browser tests will be skipped."; fi; }

bench-pages: $(DEV) browser ## Time the web pages on 5,000 nodes
	$(BIN)/python -m bench.pages $(ARGS)
