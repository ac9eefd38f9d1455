# Warnings are errors in src/ alone.
tests/%.o: WERROR =

atlas_SOURCES += src/cli/complete.c

bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = contrib/completions/atlas.bash
dist_fishcompletion_DATA = contrib/completions/atlas.fish
dist_zshcompletion_DATA = contrib/completions/_atlas

dist_doc_DATA = NEWS README.md contrib/systemd/atlas-mcp.service

demodir = $(docdir)/demo
dist_demo_DATA = \
	contrib/demo/api.py \
	contrib/demo/atlas.yaml \
	contrib/demo/checkout.py \
	contrib/demo/database.py \
	contrib/demo/server.py \
	contrib/demo/web.py
dist_demo_SCRIPTS = contrib/demo/tour.py

EXTRA_DIST += \
	.ci \
	.clang-format \
	.clang-tidy \
	.ruff.toml \
	contrib/bench \
	contrib/check \
	contrib/debian \
	contrib/lib \
	contrib/mkdeb \
	contrib/quickstart \
	src/README.md \
	tests/.clang-tidy

# PYTEST_FLAGS chooses among the tests, as in PYTEST_FLAGS='-k masking'.
e2e_tests = $(srcdir)/tests/e2e/run $(PYTEST_FLAGS)
check-local: all
	ATLAS_BUILD_DIR=$$PWD $(e2e_tests)

# For clang-tidy.
print-cppflags:
	@printf '%s\n' $(DEFS) -I. $(AM_CPPFLAGS) $(CURL_CFLAGS) \
		$(CURSES_CFLAGS)

# What building and testing leave in the directories that are distributed whole.
dist-hook:
	cd $(distdir) && rm -f $(check_PROGRAMS)
	find $(distdir) \( -name '*.o' -o -name .deps -o -name .dirstamp -o \
		-name __pycache__ -o -name node_modules \) -prune -exec rm -rf {} +

.PHONY: print-cppflags
