AM_CPPFLAGS = -I$(srcdir)/include -I$(srcdir)/src -include config.h \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPCRE2_CODE_UNIT_WIDTH=8 \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' $(CORE_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wconversion -Wshadow \
	-Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	$(WERROR) $(HARDEN_CFLAGS)
AM_LDFLAGS = -pie $(HARDEN_LDFLAGS)
ARFLAGS = cr
LDADD = $(replay_library) libatlas.a $(CORE_LIBS)

bin_PROGRAMS = atlas
pkglibexec_PROGRAMS = atlas-compose atlas-dashboard atlas-keeper atlas-probe \
	atlas-reader atlas-ssh
if HAVE_ENGINE
pkglibexec_PROGRAMS += atlas-engine
endif
noinst_LIBRARIES = libatlas.a

atlas_SOURCES = \
	src/cli/command.c \
	src/cli/commands/cmd_check.c \
	src/cli/commands/cmd_config.c \
	src/cli/commands/cmd_dev.c \
	src/cli/commands/cmd_doctor.c \
	src/cli/commands/cmd_down.c \
	src/cli/commands/cmd_errors.c \
	src/cli/commands/cmd_history.c \
	src/cli/commands/cmd_hook.c \
	src/cli/commands/cmd_init.c \
	src/cli/commands/cmd_logs.c \
	src/cli/commands/cmd_mcp.c \
	src/cli/commands/cmd_run.c \
	src/cli/commands/cmd_sandbox.c \
	src/cli/commands/cmd_setup.c \
	src/cli/commands/cmd_start_stop.c \
	src/cli/commands/cmd_status.c \
	src/cli/complete.c \
	src/cli/detach.c \
	src/cli/log_lines.c \
	src/cli/main.c \
	src/cli/print.c \
	src/cli/reader_call.c

atlas_compose_SOURCES = \
	src/compose/compose_checkout.c \
	src/compose/compose_main.c \
	src/compose/container_engine.c

atlas_dashboard_CPPFLAGS = $(AM_CPPFLAGS) $(CURSES_CFLAGS)
atlas_dashboard_LDADD = libatlas.a $(CORE_LIBS) $(CURSES_LIBS)
atlas_dashboard_SOURCES = \
	src/dashboard/dashboard.c \
	src/dashboard/dashboard_main.c \
	src/dashboard/dialog.c \
	src/dashboard/draw.c \
	src/dashboard/keys.c \
	src/dashboard/pane.c \
	src/dashboard/screen.c \
	src/dashboard/service_table.c

atlas_engine_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(OPENSSL_CFLAGS)
atlas_engine_LDADD = libatlas.a $(CORE_LIBS) $(CURL_LIBS) $(OPENSSL_LIBS)
atlas_engine_SOURCES = \
	src/engine/engine_main.c \
	src/engine/multi.c \
	src/engine/transfer.c \
	src/engine/trust.c

atlas_keeper_LDADD = libatlas.a
atlas_keeper_SOURCES = src/libexec/keeper_main.c

atlas_probe_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
atlas_probe_LDADD = $(CURL_LIBS)
atlas_probe_SOURCES = src/libexec/probe_main.c

atlas_reader_SOURCES = src/libexec/reader_main.c

atlas_ssh_LDADD = libatlas.a
atlas_ssh_SOURCES = src/libexec/ssh_main.c

# The rest, which the programs and the tests share.
libatlas_a_SOURCES = \
	src/base/alloc.c \
	src/base/arena.c \
	src/base/budget.c \
	src/base/buf.c \
	src/base/callback.c \
	src/base/clock.c \
	src/base/error.c \
	src/base/io.c \
	src/base/loop.c \
	src/base/path.c \
	src/base/proc.c \
	src/base/proc_tree.c \
	src/base/sha256.c \
	src/base/span.c \
	src/base/spawn.c \
	src/base/stream/line_reader.c \
	src/base/stream/write_queue.c \
	src/base/subprocess.c \
	src/base/text/ascii.c \
	src/base/text/cells.c \
	src/base/text/glob.c \
	src/base/text/http_parse.c \
	src/base/text/json.c \
	src/base/text/rawjson.c \
	src/base/text/shell.c \
	src/base/text/utf8.c \
	src/base/thread.c \
	src/base/tree_stop.c \
	src/config/agents.c \
	src/config/compose/compose_files.c \
	src/config/compose/compose_model.c \
	src/config/config.c \
	src/config/config_report.c \
	src/config/decode.c \
	src/config/diff.c \
	src/config/document.c \
	src/config/dotenv.c \
	src/config/fields.c \
	src/config/fields_service.c \
	src/config/import/cargo.c \
	src/config/import/compose_infra.c \
	src/config/import/django.c \
	src/config/import/draft.c \
	src/config/import/draft_files.c \
	src/config/import/draft_yaml.c \
	src/config/import/env_order.c \
	src/config/import/golang.c \
	src/config/import/import.c \
	src/config/import/javascript/delegation.c \
	src/config/import/javascript/package.c \
	src/config/import/javascript/package_services.c \
	src/config/import/javascript/workspace.c \
	src/config/import/laravel.c \
	src/config/import/makefile.c \
	src/config/import/mprocs.c \
	src/config/import/process_compose.c \
	src/config/import/procfile.c \
	src/config/import/python_app.c \
	src/config/import/python_env.c \
	src/config/import/rails.c \
	src/config/import/servers.c \
	src/config/import/tasks.c \
	src/config/import/text_search.c \
	src/config/install.c \
	src/config/merge.c \
	src/config/needs.c \
	src/config/order.c \
	src/config/ports.c \
	src/config/ready_log.c \
	src/config/schema.c \
	src/config/validate.c \
	src/config/values.c \
	src/config/variables.c \
	src/confine/approval.c \
	src/confine/bubblewrap.c \
	src/confine/confine_selftest.c \
	src/confine/confinement.c \
	src/confine/default_rules.c \
	src/confine/landlock_layer.c \
	src/confine/launcher.c \
	src/confine/layers.c \
	src/confine/path_rules.c \
	src/confine/path_table.c \
	src/confine/places.c \
	src/confine/private_dirs.c \
	src/confine/refusal.c \
	src/confine/refusal_scan.c \
	src/confine/unmet_needs.c \
	src/control/control.c \
	src/dashboard/attach.c \
	src/dashboard/audit_tail.c \
	src/dashboard/dashboard_broker.c \
	src/dashboard/dashboard_model.c \
	src/dashboard/scrollback.c \
	src/dashboard/view.c \
	src/engine/caseless.c \
	src/engine/dial.c \
	src/engine/engine.c \
	src/engine/engine_call.c \
	src/engine/engine_request.c \
	src/engine/engine_response.c \
	src/engine/excerpt.c \
	src/engine/openapi.c \
	src/engine/page.c \
	src/engine/resolver.c \
	src/engine/settings.c \
	src/engine/upstream.c \
	src/engine/variable_search.c \
	src/front/catalog_methods.c \
	src/front/diagnostics.c \
	src/front/dispatch.c \
	src/front/http/connection.c \
	src/front/http/engine_auth.c \
	src/front/http/exchange.c \
	src/front/http/http.c \
	src/front/http/http_access.c \
	src/front/http/http_input.c \
	src/front/http/http_write.c \
	src/front/http/listener.c \
	src/front/http/mcp_headers.c \
	src/front/http/token.c \
	src/front/methods.c \
	src/front/request.c \
	src/front/roots.c \
	src/front/rpc.c \
	src/front/server.c \
	src/front/session.c \
	src/front/stdio.c \
	src/front/subscribe.c \
	src/front/tool_list.c \
	src/front/toolcall.c \
	src/front/worker_handle.c \
	src/log/index/grams.c \
	src/log/index/index_file.c \
	src/log/index/indexer.c \
	src/log/level/code_place.c \
	src/log/level/condense.c \
	src/log/level/error_count.c \
	src/log/level/frames.c \
	src/log/level/level.c \
	src/log/level/level_declared.c \
	src/log/level/level_guessed.c \
	src/log/level/level_hints.c \
	src/log/level/level_json.c \
	src/log/level/level_keywords.c \
	src/log/level/phrases.c \
	src/log/level/signature.c \
	src/log/level/trace.c \
	src/log/mask/mask_allowlist.c \
	src/log/mask/mask_below.c \
	src/log/mask/mask_by_shape.c \
	src/log/mask/mask_by_value.c \
	src/log/mask/mask_extent.c \
	src/log/mask/mask_logins.c \
	src/log/mask/mask_nearby.c \
	src/log/mask/mask_pairs.c \
	src/log/mask/mask_private_keys.c \
	src/log/mask/mask_separator.c \
	src/log/mask/mask_source.c \
	src/log/mask/mask_tokens.c \
	src/log/mask/secret_forms.c \
	src/log/mask/secret_name.c \
	src/log/mask/unescape.c \
	src/log/query/audit.c \
	src/log/query/cursor.c \
	src/log/query/error_crashes.c \
	src/log/query/error_facts.c \
	src/log/query/error_groups.c \
	src/log/query/error_noise.c \
	src/log/query/error_query.c \
	src/log/query/error_scope.c \
	src/log/query/error_text.c \
	src/log/query/failure_read.c \
	src/log/query/failures.c \
	src/log/query/follow_query.c \
	src/log/query/log_names.c \
	src/log/query/log_record.c \
	src/log/query/log_set.c \
	src/log/query/log_unread.c \
	src/log/query/runs_query.c \
	src/log/query/tail_query.c \
	src/log/search/casefold.c \
	src/log/search/deadline.c \
	src/log/search/filter.c \
	src/log/search/findings.c \
	src/log/search/log_map.c \
	src/log/search/needle.c \
	src/log/search/pattern.c \
	src/log/search/prefilter.c \
	src/log/search/prefilter_plan.c \
	src/log/search/regex_dfa.c \
	src/log/search/regex_literals.c \
	src/log/search/regex_relax.c \
	src/log/search/scan.c \
	src/log/search/scan_parallel.c \
	src/log/search/teddy_narrow.c \
	src/log/search/teddy_wide.c \
	src/log/search/where.c \
	src/log/store/block_index.c \
	src/log/store/date.c \
	src/log/store/history.c \
	src/log/store/journal.c \
	src/log/store/line.c \
	src/log/store/log_file.c \
	src/log/store/retention.c \
	src/log/store/store.c \
	src/log/store/store_index.c \
	src/log/store/store_journal.c \
	src/log/store/store_segments.c \
	src/log/store/store_session.c \
	src/log/store/timeline.c \
	src/log/store/times.c \
	src/logger/alt_screen.c \
	src/logger/assemble.c \
	src/logger/attachments.c \
	src/logger/capture.c \
	src/logger/escape.c \
	src/logger/logger.c \
	src/logger/observe.c \
	src/logger/redraw.c \
	src/logger/subscribers.c \
	src/privsep/broker.c \
	src/privsep/channel.c \
	src/privsep/grants.c \
	src/privsep/landlock.c \
	src/privsep/logger_protocol.c \
	src/privsep/message.c \
	src/privsep/message_io.c \
	src/privsep/packet.c \
	src/privsep/policy.c \
	src/privsep/policy_control.c \
	src/privsep/policy_engine.c \
	src/privsep/policy_front.c \
	src/privsep/policy_logger.c \
	src/privsep/policy_reader.c \
	src/privsep/program.c \
	src/privsep/role.c \
	src/privsep/sandbox.c \
	src/privsep/selftest/sandbox_selftest.c \
	src/privsep/selftest/selftest_attempts.c \
	src/privsep/selftest/selftest_scratch.c \
	src/privsep/worker.c \
	src/project/files.c \
	src/project/names.c \
	src/project/owner_trust.c \
	src/project/project.c \
	src/project/wire.c \
	src/project/worktree.c \
	src/reader/config_tool.c \
	src/reader/input_outcome.c \
	src/reader/log_tools.c \
	src/reader/metrics_tool.c \
	src/reader/prompts.c \
	src/reader/reader.c \
	src/reader/reply.c \
	src/reader/request_outcome.c \
	src/reader/stack_check.c \
	src/reader/status_tool.c \
	src/reader/wait.c \
	src/reader/wait_lines.c \
	src/reader/wait_outcome.c \
	src/reader/wait_result.c \
	src/runner/action.c \
	src/runner/ci.c \
	src/runner/debounce.c \
	src/runner/definitions.c \
	src/runner/edits/activity.c \
	src/runner/edits/edit_effects.c \
	src/runner/edits/edit_watch.c \
	src/runner/edits/edits.c \
	src/runner/edits/lazy_fetch.c \
	src/runner/edits/package_use.c \
	src/runner/edits/reaction.c \
	src/runner/edits/recent_files.c \
	src/runner/edits/source_file.c \
	src/runner/edits/tracker.c \
	src/runner/health/address.c \
	src/runner/health/check.c \
	src/runner/health/learned_ports.c \
	src/runner/health/port_listeners.c \
	src/runner/health/port_owner.c \
	src/runner/health/probe.c \
	src/runner/health/prober.c \
	src/runner/health/usage.c \
	src/runner/lifecycle.c \
	src/runner/logdir.c \
	src/runner/metrics_file.c \
	src/runner/prepare.c \
	src/runner/process/containers.c \
	src/runner/process/environment.c \
	src/runner/process/foreground.c \
	src/runner/process/input_wait.c \
	src/runner/process/job.c \
	src/runner/process/job_journal.c \
	src/runner/process/log_files.c \
	src/runner/process/logger_client.c \
	src/runner/process/oom.c \
	src/runner/process/orphans.c \
	src/runner/process/output.c \
	src/runner/process/stopper.c \
	src/runner/process/terminal.c \
	src/runner/reconfigure.c \
	src/runner/request/request_start.c \
	src/runner/request/request_text.c \
	src/runner/request/requester.c \
	src/runner/request/service_connect.c \
	src/runner/request/service_reply.c \
	src/runner/revision.c \
	src/runner/runner.c \
	src/runner/runner_entry.c \
	src/runner/runtime.c \
	src/runner/schedule.c \
	src/runner/selection.c \
	src/runner/server/events.c \
	src/runner/server/peer.c \
	src/runner/server/socket_commands.c \
	src/runner/server/socket_request.c \
	src/runner/server/socket_server.c \
	src/runner/service.c \
	src/runner/status_file.c \
	src/runner/tunnel.c \
	src/runner/watch.c \
	src/setup/hook.c \
	src/setup/json_edit.c \
	src/setup/registration.c \
	src/setup/setup_client.c \
	src/setup/setup_entry.c \
	src/setup/setup_file.c \
	src/setup/setup_json.c \
	src/setup/setup_omp.c \
	src/setup/setup_plan.c \
	src/setup/setup_program.c \
	src/setup/setup_toml.c \
	src/status/changes.c \
	src/status/current_errors.c \
	src/status/foreign.c \
	src/status/liveness.c \
	src/status/service_codec.c \
	src/status/service_status.c \
	src/status/status.c \
	src/status/summary.c \
	src/tools/catalog.c \
	src/tools/engine/application_tools.c \
	src/tools/engine/capability_tools.c \
	src/tools/engine/catalogue_tools.c \
	src/tools/engine/collab_tools.c \
	src/tools/engine/content_tools.c \
	src/tools/engine/decision_tools.c \
	src/tools/engine/engine_toolset.c \
	src/tools/engine/event_tools.c \
	src/tools/engine/history_tools.c \
	src/tools/engine/hub_tools.c \
	src/tools/engine/infomodel_tools.c \
	src/tools/engine/instance_tools.c \
	src/tools/engine/migration_tools.c \
	src/tools/engine/process_tools.c \
	src/tools/engine/product_tools.c \
	src/tools/engine/server_tools.c \
	src/tools/engine/shop_tools.c \
	src/tools/engine/work_tools.c \
	src/tools/params.c \
	src/tools/stack_tools.c \
	src/tools/tool.c

# An index is believed only by a build whose rules would have made it alike.
nodist_libatlas_a_SOURCES = index_rules.c
MOSTLYCLEANFILES = index_rules.c
index_sources = src/log/index/*.[ch] src/log/level/*.[ch] src/log/mask/*.[ch] \
	src/log/search/casefold.c src/log/store/line.c src/base/text/ascii.c \
	include/atlas/log/mask_by_shape.h include/atlas/log/trace.h
index_rules.c: always
	@export LC_ALL=C && text=$$(cd $(srcdir) && cat $(index_sources)) && \
	set -- $$(printf %s "$$text" | cksum) && \
	line="__UINT64_TYPE__ index_rules = $${1}U;" && \
	{ grep -qsxF "$$line" $@ || echo "$$line" >$@; }
always:

dist_man_MANS = \
	man/atlas-attach.1 \
	man/atlas-check.1 \
	man/atlas-dashboard.1 \
	man/atlas-dev.1 \
	man/atlas-engine.7 \
	man/atlas-http.7 \
	man/atlas-init.1 \
	man/atlas-levels.7 \
	man/atlas-logs.7 \
	man/atlas-masking.7 \
	man/atlas-mcp.1 \
	man/atlas-protocol.7 \
	man/atlas-sandbox.7 \
	man/atlas-security.7 \
	man/atlas-setup.1 \
	man/atlas-store.5 \
	man/atlas-tutorial.7 \
	man/atlas.1 \
	man/atlas.yaml.5

bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions
bashcompletion_DATA = completions/$(program).bash
fishcompletion_DATA = completions/$(program).fish
zshcompletion_DATA = completions/_$(program)
completions = $(bashcompletion_DATA) $(fishcompletion_DATA) $(zshcompletion_DATA)
CLEANFILES = $(completions)

$(bashcompletion_DATA): contrib/completions/atlas.bash
$(fishcompletion_DATA): contrib/completions/atlas.fish
$(zshcompletion_DATA): contrib/completions/_atlas
$(completions):
	$(AM_V_GEN)$(MKDIR_P) completions && \
	sed -E 's/^(#compdef|complete -F _atlas|complete --command) atlas/\1 $(program)/' $^ >$@

# Automake would take a target that is spelled out here for one to leave to us.
helper_rules = install-pkglibexecPROGRAMS uninstall-pkglibexecPROGRAMS
command_page_rules = install-man1 uninstall-man1
other_page_rules = install-man5 uninstall-man5 install-man7 uninstall-man7
shared_name_rules = $(command_page_rules) \
	$(foreach part,binPROGRAMS bashcompletionDATA fishcompletionDATA \
		zshcompletionDATA,install-$(part) uninstall-$(part))

# A program prefix or suffix renames the command and the pages named after it.
$(helper_rules) $(other_page_rules): transform = s,x,x,
$(command_page_rules): transform = s,^atlas,$(program),

install-data-hook:
	test $(program) = atlas || for page in $(notdir $(dist_man_MANS)); do \
		section=$${page##*.}; \
		test $$section != 1 || page=$(program)$${page#atlas}; \
		sed -i -E -e 's/^(\.Xr) atlas((-[a-z]+)? 1)/\1 $(program)\2/' \
			-e '/^\.Dt .* 1$$/,/^\.Nd/s/^\.Nm atlas/.Nm $(program)/' \
			-e 's/^\.Nm atlas /.Nm $(program) /' \
			-e 's/^(\.(It )?(Ic|Dl|Ql)|\$$) atlas /\1 $(program) /' \
			"$(DESTDIR)$(mandir)/man$$section/$$page" || exit; \
	done

# Every release of this program holds that text.
$(shared_name_rules): refuse-namesake
refuse-namesake:
	@other='$(DESTDIR)$(bindir)/$(program)'; \
	test ! -e "$$other" || grep -q ATLAS_SANDBOX_TRAP "$$other" || { \
		echo "$$other is another program, and is left alone."; \
		echo "Give this one another name: ./configure --program-suffix=-mcp"; \
		exit 1; } >&2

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

EXTRA_DIST = \
	.ci \
	.clang-format \
	.clang-tidy \
	.ruff.toml \
	contrib/atlas-mcp.spec \
	contrib/bench \
	contrib/check \
	contrib/completions \
	contrib/debian \
	contrib/demo/dashboard.png \
	contrib/lib \
	contrib/mkdeb \
	contrib/quickstart \
	contrib/systemd \
	include \
	src \
	tests/.clang-tidy \
	tests/e2e \
	tests/fuzz/corpus \
	tests/fuzz/fuzz.h \
	tests/unit/index_answers.h \
	tests/unit/unit.h

# What building and testing leave in the directories that are distributed whole.
dist-hook:
	cd $(distdir) && rm -f $(check_PROGRAMS)
	find $(distdir) \( -name '*.o' -o -name .deps -o -name .dirstamp -o \
		-name __pycache__ -o -name node_modules \) -prune -exec rm -rf {} +

# A unit test or a fuzz target is one source file, named as its program.
unit_tests = \
	tests/unit/assemble_test \
	tests/unit/check_test \
	tests/unit/config_test \
	tests/unit/confine_test \
	tests/unit/dashboard_test \
	tests/unit/date_test \
	tests/unit/debounce_test \
	tests/unit/dotenv_test \
	tests/unit/engine_test \
	tests/unit/errors_test \
	tests/unit/excerpt_test \
	tests/unit/glob_test \
	tests/unit/http_test \
	tests/unit/index_test \
	tests/unit/json_test \
	tests/unit/level_test \
	tests/unit/lifecycle_test \
	tests/unit/listeners_test \
	tests/unit/mask_test \
	tests/unit/names_test \
	tests/unit/oom_test \
	tests/unit/prefilter_test \
	tests/unit/probe_test \
	tests/unit/reaction_test \
	tests/unit/ready_log_test \
	tests/unit/regex_literals_test \
	tests/unit/scan_test \
	tests/unit/schedule_test \
	tests/unit/signature_test \
	tests/unit/status_test \
	tests/unit/store_test \
	tests/unit/stream_test \
	tests/unit/trace_test \
	tests/unit/usage_test \
	tests/unit/variables_test \
	tests/unit/where_test

fuzz_targets = \
	tests/fuzz/assemble_fuzz \
	tests/fuzz/broker_fuzz \
	tests/fuzz/channel_fuzz \
	tests/fuzz/compose_fuzz \
	tests/fuzz/config_fuzz \
	tests/fuzz/cursor_fuzz \
	tests/fuzz/dashboard_fuzz \
	tests/fuzz/dotenv_fuzz \
	tests/fuzz/engine_fuzz \
	tests/fuzz/gitignore_fuzz \
	tests/fuzz/http_fuzz \
	tests/fuzz/import_fuzz \
	tests/fuzz/index_fuzz \
	tests/fuzz/journal_fuzz \
	tests/fuzz/level_fuzz \
	tests/fuzz/mask_fuzz \
	tests/fuzz/pattern_fuzz \
	tests/fuzz/refusal_fuzz \
	tests/fuzz/request_fuzz \
	tests/fuzz/rpc_fuzz \
	tests/fuzz/service_reply_fuzz \
	tests/fuzz/setup_fuzz \
	tests/fuzz/status_fuzz \
	tests/fuzz/times_fuzz \
	tests/fuzz/where_fuzz

# Fuzz targets take main() from here unless libFuzzer brings its own.
check_LIBRARIES = libatlas-replay.a
libatlas_replay_a_SOURCES = tests/fuzz/replay.c
$(fuzz_targets): replay_library = libatlas-replay.a
$(fuzz_targets): libatlas-replay.a

tests_fuzz_rpc_fuzz_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=dispatch_submit,--wrap=dispatch_cancel

test_programs = $(fuzz_targets)
if HAVE_CMOCKA
test_programs += $(unit_tests)
LDADD += $(CMOCKA_LIBS)
endif
check_PROGRAMS = $(test_programs) tests/e2e/rogue
TESTS = $(test_programs)

# Warnings are errors in src/ alone.
tests/%.o: WERROR =

# PYTEST_FLAGS chooses among the tests, as in PYTEST_FLAGS='-k masking'.
e2e_tests = $(srcdir)/tests/e2e/run $(PYTEST_FLAGS)
check-local: all
	ATLAS_BUILD_DIR=$$PWD $(e2e_tests)

# For clang-tidy.
print-cppflags:
	@printf '%s\n' $(DEFS) -I. $(AM_CPPFLAGS) $(CURL_CFLAGS) \
		$(CURSES_CFLAGS)

.PHONY: always print-cppflags refuse-namesake
