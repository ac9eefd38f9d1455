#include "runner/edits/reaction.h"
#include "runner/edits/source_file.h"

#include "unit.h"

/* A service whose signs are random, up to a time when it goes quiet. */
struct simulation {
	uint64_t seed;
	struct reaction_state state;
	struct reaction_signs signs;
	int64_t now_ms;
	bool probing;
	size_t reloads;
	int64_t next_ms;
};

static bool
one_in(struct simulation *run, size_t odds)
{
	return random_below(&run->seed, odds) == 0;
}

static struct simulation
booted(uint64_t seed)
{
	struct simulation run = {
		.seed = seed, .now_ms = 1000000, .signs = {.up = true}};

	run.state.probed_by = (enum probe_kind)random_below(&run.seed, 3);
	run.state.patience_ms = 20000;
	run.signs.tree.count = 2;
	run.signs.tree.newest_ms = run.now_ms;
	reaction_boot(&run.state, run.now_ms);
	return run;
}

static void
step(struct simulation *run)
{
	struct reaction_signs *signs = &run->signs;

	signs->probe_ended = run->probing;

	struct reaction_decisions todo =
		reaction_step(&run->state, signs, run->now_ms);

	assert_true(todo.reload_ms <= run->now_ms &&
	            (todo.stop_ms == 0 || todo.stop_ms <= todo.reload_ms));
	run->reloads += todo.reload_ms != 0;
	run->probing = todo.probe;
	run->next_ms = todo.next_ms;
	signs->tree = (struct activity_change){
		.count = signs->tree.count, .newest_ms = signs->tree.newest_ms};
	run->now_ms += 20;
}

static void
add_chatter(struct simulation *run)
{
	struct reaction_signs *signs = &run->signs;

	signs->output_ms = one_in(run, 5) ? run->now_ms : signs->output_ms;
	signs->error_ms = one_in(run, 20) ? signs->output_ms : signs->error_ms;
	signs->tree.cpu_us = one_in(run, 3) ? 15000 : 0;
	signs->tree.runnable = one_in(run, 3);
	signs->probe = one_in(run, 4) ? CHECK_REFUSED : CHECK_PASSED;
}

static void
add_processes(struct simulation *run)
{
	struct activity_change *tree = &run->signs.tree;

	if (one_in(run, 30) && tree->count > 1) {
		tree->count--;
		tree->old_gone_ms = run->now_ms;
		tree->last = (struct departure){
			.started_ms = tree->newest_ms,
			.how = (enum departure_kind)random_below(&run->seed, 3),
			.old = true};
	}
	if (one_in(run, 30)) {
		tree->count++;
		tree->born_ms = tree->newest_ms = run->now_ms - 10;
	}
}

static void
add_edit(struct simulation *run)
{
	struct reaction_edit edit = {
		.at_ms = run->now_ms,
		.size = 100,
		.reach = (enum edit_reach)random_below(&run->seed, 4),
		.on_request = one_in(run, 3)};

	reaction_edited(&run->state, edit, run->signs.output_ms);
}

TEST(nothing_reloads_without_an_edit)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct simulation run = booted(seed);

		for (int i = 0; i < 500; i++) {
			add_chatter(&run);
			add_processes(&run);
			step(&run);
		}
		assert_int_equal(run.reloads, 0);
	}
}

TEST(chatter_is_no_reload_even_if_another_program_reads_the_file)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct simulation run = booted(seed);

		for (int i = 0; i < 500; i++) {
			if (one_in(&run, 50))
				add_edit(&run);
			run.signs.read_ms = run.now_ms;
			add_chatter(&run);
			step(&run);
		}
		assert_int_equal(run.reloads, 0);
	}
}

TEST(a_quiet_service_settles_and_then_costs_nothing)
{
	size_t reloads = 0;

	for (uint64_t seed = 0; seed < 500; seed++) {
		struct simulation run = booted(seed);

		for (size_t i = random_below(&run.seed, 400); i > 0; i--) {
			if (one_in(&run, 40))
				add_edit(&run);
			if (one_in(&run, 40))
				reaction_want_probe(&run.state, run.now_ms);
			run.signs.read_ms = one_in(&run, 2) ? run.now_ms : 0;
			run.signs.tree.read_bytes = random_below(&run.seed, 20);
			add_chatter(&run);
			add_processes(&run);
			step(&run);
		}
		for (int64_t end_ms = run.now_ms + run.state.patience_ms + 3000;
		     run.now_ms < end_ms;)
			step(&run);
		assert_false(reaction_is_settling(&run.state));
		assert_int_equal(run.next_ms, 0);
		reloads += run.reloads;
	}
	assert_true(reloads > 500);
}

TEST(gitignore_rules_apply_to_directories)
{
	static const char rules[] = "\xef\xbb\xbf/top\r\n# "
				    "gen\nout/\n*.egg-info\na/b\n**/x/y\ndocs/"
				    "**/html\ndata/*\n!data/seed\n";
	static const struct {
		const char *dir;
		bool ignored;
	} cases[] = {{"top", true},           {"a/top", false},
	             {"gen", false},          {"p/out", true},
	             {"p/q.egg-info", true},  {"a/b", true},
	             {"p/a/b", false},        {"p/q/x/y", true},
	             {"docs/v/1/html", true}, {"data/raw", true},
	             {"data/seed", false},    {"data", false}};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		bool ignored = false;

		source_apply_gitignore(span_of(rules), cases[i].dir, &ignored);
		assert_int_equal(ignored, cases[i].ignored);
	}
}

TEST(a_lazy_server_is_asked_only_for_pages_and_the_browsers_modules)
{
	static const struct {
		const char *file, *module, *page;
	} cases[] = {
		{"src/App.tsx", "/@fs/w/f", "/"},
		{"src/a.test.ts", "none", "none"},
		{"server/db.ts", "none", "none"},
		{"vite.config.ts", "none", "none"},
		{"src/app/(shop)/cart/page.tsx", "/@fs/w/f", "/cart"},
		{"pages/help/about.js", "/@fs/w/f", "/help/about"},
		{"app/pages/help/index.vue", "/@fs/w/f", "/help"},
		{"src/routes/(a)/cart/+page.server.js", "none", "/cart"},
		{"app/routes/home.tsx", "/@fs/w/f", "/"},
		{"app/[id]/page.js", "/@fs/w/f", "/"},
		{"app/api/reset/route.js", "none", "/"},
		{"pages/api/reset.js", "none", "/"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_free char *module =
			source_module_url("/w/f", cases[i].file);
		auto_free char *page = source_page_url(cases[i].file);

		assert_string_equal(module != NULL ? module : "none",
		                    cases[i].module);
		assert_string_equal(page != NULL ? page : "none",
		                    cases[i].page);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_reloads_without_an_edit),
		cmocka_unit_test(
			chatter_is_no_reload_even_if_another_program_reads_the_file),
		cmocka_unit_test(
			a_quiet_service_settles_and_then_costs_nothing),
		cmocka_unit_test(gitignore_rules_apply_to_directories),
		cmocka_unit_test(
			a_lazy_server_is_asked_only_for_pages_and_the_browsers_modules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
