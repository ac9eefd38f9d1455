#include "atlas/config/agents.h"
#include "atlas/config/config.h"
#include "config/values.h"
#include "unit.h"

#define HEAD "name: shop\nservices:\n"
#define API HEAD "  api:\n"
#define TUNNEL                                                            \
	"tunnel: {local_port: 5433, remote_host: db, remote_port: 5432, " \
	"ssh_host: me@gate}\n"

static struct config *
load_with(const char *base, const char *local, uint16_t offset)
{
	auto_error struct error err = {0};
	struct config *config =
		config_parse(span_of(base), span_of(local),
	                     &(struct port_plan){.offset = offset}, &err);

	if (config == NULL)
		fail_msg("%s\n%s", base, err.text);
	return config;
}

static struct config *
load(const char *base)
{
	return load_with(base, "", 0);
}

/* The error, which the caller frees. */
static char *
refusal(const char *base, const char *local)
{
	struct error err = {0};

	if (config_parse(span_of(base), span_of(local), NULL, &err) != NULL)
		fail_msg("accepted:\n%s\n%s", base, local);
	return err.text;
}

static void
assert_holds(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("no \"%s\" in:\n%s", part, text);
}

static void
assert_refused(const char *base, const char *local, const char *part)
{
	auto_free char *text = refusal(base, local);

	assert_holds(text, "1 config error:");
	assert_holds(text, part);
}

TEST(defaults)
{
	auto_config struct config *config = load(API);
	const struct service_config *api = config_service(config, "api");

	assert_null(api->command);
	assert_true(api->enabled && api->autostart && !api->oneshot);
	assert_int_equal(api->restart, RESTART_NO);
	assert_int_equal(api->max_restarts, 5);
	assert_int_equal(api->start_timeout_s, 60);
	assert_int_equal(api->health_timeout_s, 2);
	assert_int_equal(api->failure_threshold, 3);
	assert_int_equal(api->on_unhealthy, REACTION_NOTIFY);
	assert_int_equal(api->on_memory_max, REACTION_RESTART);
	assert_null(config->pre_command);
	assert_null(config->tunnel);
	assert_null(config_service(config, "API"));
	assert_int_equal(config->warnings.count, 0);
}

TEST(values_and_what_they_imply)
{
	auto_config struct config *config = load(
		API "    command: serve\n    port: '3000'\n    health: ''\n"
		    "    restart: no\n    failure_threshold: 0\n"
		    "    ready: {http: /up}\n    max_memory: 1.5gb\n"
		    "    env: {A: 1.10, B: 0755, C: no, D: , E: ~}\n"
		    "    depends_on: {migrate: completed_successfully}\n"
		    "    watch: ['src/**']\n    hide_logs: [any, {thing: 1}]\n"
		    "  migrate: {command: migrate}\n"
		    "  db: {port: 5432, remote: {ssh: gate, port: 15432}}\n"
		    "pre_command: ''\n"
		    "tunnel: {local_port: 1, remote_host: a, remote_port: 2,\n"
		    "  ssh_host: b, keepalive_interval: 0}\n");
	const struct service_config *api = config_service(config, "api");
	const struct service_config *db = config_service(config, "db");
	const char *const values[] = {"1.10", "0755", "no", "", "~"};

	assert_int_equal(api->port, 3000);
	assert_null(api->health);
	assert_int_equal(api->failure_threshold, 1);
	assert_string_equal(api->ready->http, "http://127.0.0.1:3000/up");
	assert_int_equal(api->ready->timeout_s, 5);
	assert_int_equal(api->max_memory, 1536 << 20);
	assert_string_equal(api->watch.items[0], "src/**");
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		assert_string_equal(api->env.items[i].value, values[i]);
	assert_true(config_service(config, "migrate")->oneshot);
	assert_int_equal(db->restart, RESTART_ALWAYS);
	assert_string_equal(db->remote->host, "localhost");
	assert_string_equal(config->pre_command, "");
	assert_true(config->tunnel->enabled);
	assert_int_equal(config->tunnel->keepalive_interval_s, 15);
}

TEST(sizes)
{
	const char *const bad[] = {"",
	                           "0",
	                           "0M",
	                           "-1M",
	                           "M",
	                           "1.M",
	                           ".5G",
	                           "1T",
	                           "1i",
	                           "1e3",
	                           "inf",
	                           "1MM",
	                           "99999999999999999999G"};
	uint64_t bytes;

	assert_true(value_size("512", &bytes) && bytes == 512);
	assert_true(value_size("2k", &bytes) && bytes == 2048);
	assert_true(value_size("0.5 MiB", &bytes) && bytes == 1 << 19);
	assert_true(value_size("16GB", &bytes) && bytes == 16ULL << 30);
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(value_size(bad[i], &bytes));
}

TEST(all_errors_at_once_in_file_order)
{
	auto_free char *text = refusal(HEAD "  web:\n"
	                                    "    prot: 80\n"
	                                    "    depends_on: [apu]\n"
	                                    "  api:\n"
	                                    "    restart: on-failure\n"
	                                    "actions:\n"
	                                    "  - {key: ab, label: A}\n",
	                               "services:\n  api: {port: 70000}\n");

	assert_string_equal(
		text, "6 config errors:\n"
		      "  atlas.yaml:4: services.web.prot: unknown field (did "
		      "you mean 'port'?)\n"
		      "  atlas.yaml:5: services.web.depends_on[0]: unknown "
		      "service 'apu' (did you mean 'api'?)\n"
		      "  atlas.yaml:7: services.api.restart: must be no, "
		      "on_failure or always (did you mean 'on_failure'?)\n"
		      "  atlas.yaml:9: actions[0]: missing field 'command'\n"
		      "  atlas.yaml:9: actions[0].key: must be one character\n"
		      "  atlas.local.yaml:2: services.api.port: must be a "
		      "whole number from 1 to 65535");
}

TEST(each_mistake_is_one_error)
{
	static const char *const cases[][2] = {
		{"services:\n", "atlas.yaml:1: missing field 'name'"},
		{"name: ''\nservices:\n", "name: must not be empty"},
		{"- name\n", "must be a map, not a list"},
		{HEAD "  - api\n", "services: must be a map, not a list"},
		{HEAD "  api: serve\n", "api: must be a map, not text"},
		{HEAD "  ../x: {}\n", "without slashes"},
		{API "    command: [a, b]\n", "must be text, not a list"},
		{API "    enabled: yes\n", "must be true or false"},
		{API "    port: 0\n", "from 1 to 65535"},
		{API "    start_timeout: 10s\n", "whole number"},
		{API "    health: /up\n", "must be an http://"},
		{API "    ready_log: '('\n", "ready_log: invalid regex"},
		{API "    max_memory: lots\n", "must be a size"},
		{API "    max_memory: 1G\n    memory_warn: 1024M\n",
	         ":5: services.api.memory_warn: must be below"},
		{API "    env: [A=1]\n", "env: must be a map"},
		{API "    env: {A: [1]}\n", "env.A: must be text"},
		{API "    depends_on: db\n", "must be a list or a map"},
		{API "    depends_on: [api]\n", "cannot depend on itself"},
		{API "    depends_on: {db: log_ready}\n  db:\n",
	         "'db' has no ready_log"},
		{API "    depends_on: {db: completed_successfully}\n  db:\n",
	         "'db' has no command"},
		{API "    depends_on: [b]\n  b: {depends_on: [c]}\n  c: "
	             "{depends_on: [b]}\n",
	         ":5: services.b.depends_on[0]: dependency cycle: b -> c -> b"},
		{API "    port: 80\n  web: {port: 80}\n",
	         "web.port: port 80 is also used by 'api'"},
		{API "    ready: {}\n", "exactly one of"},
		{API "    ready: {http: 'http://a/', command: b}\n",
	         "exactly one of"},
		{API "    ready: {http: /up}\n", "needs the service's port"},
		{API "    remote: {ssh: a, port: 1}\n", "own port"},
		{API
	         "    port: 1\n    command: a\n    remote: {ssh: a, port: 1}\n",
	         "cannot go with a command"},
		{API "    port: 1\n    remote: {ssh: -v, port: 1}\n",
	         "remote.ssh: must be a host"},
		{API "    port: 1\n    remote: {ssh: a, host: '', port: 1}\n",
	         "remote.host: must be a host"},
		{API "profiles: {all: [api, mail]}\n",
	         "profiles.all[1]: unknown service 'mail'"},
		{API "actions: [{key: a, label: A, command: a, open_tunnel: "
	             "true}]\n",
	         "no tunnel"},
		{API "actions: [{key: a, label: A, command: a}, {key: a, "
	             "label: B, command: b}]\n",
	         "actions[1].key: duplicate action key"},
		{API "agents: {control: maybe}\n", "must be allow or deny"},
		{API "agents: {run_action: {allow: [], deny: []}}\n",
	         "{allow: [...]}"},
		{API "agents: {stop_services: deny}\n",
	         "(did you mean 'stop_service'?)"},
		{API "  api:\n", ":4: duplicate key 'api' (first on line 3)"},
		{API "\tport: 1\n", "indent with spaces"},
		{"```yaml\n" API, "Markdown fence"},
		{"name:\u00a0shop\nservices:\n", "line 1 has a no-break space"},
		{API "    command: echo a: b\n",
	         "quote a value that holds ': '"},
		{API "    command: 'open\n", "from line 4"},
		{API "    command: caf\xe9 x\n",
	         ":4: invalid trailing UTF-8 octet; save"},
		{API "    command: \"a\\0b\"\n", "NUL"},
		{API "    command: ! false\n",
	         "quote a value that starts with '!'"},
		{API "    watch: [*py]\n",
	         "quote a value that starts with '*'"},
		{API "    <<: text\n", "takes a map"},
		{API "x-a: &a [*a]\n", "no earlier anchor"},
		{API "---\nname: other\n", "second YAML document"},
		{"%TAG ! tag:a,2000:\n---\n" API, "%TAG is not supported"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_refused(cases[i][0], "", cases[i][1]);
}

TEST(errors_quote_no_value)
{
	static const char *const lines[] = {
		"port: @",           "restart: @",
		"health: @",         "ready_log: (@",
		"max_memory: @",     "env: [KEY=@]",
		"env: {KEY=@}",      "env: {KEY: *@}",
		"env: {KEY: !@ }",   "env: {KEY: [@]}",
		"env: {@, @}",       "depends_on: [@]",
		"{command: a,@}",    "command: a: @",
		"command: \"@",      "KEY=@",
		"KEY=@: x",          "depends_on: {@: x}",
		"remote: {ssh: -@}",
	};
	const char *secret = "madeup90210pw";

	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		auto_buf struct buf base = {0};

		buf_puts(&base, API "    ");
		for (const char *at = lines[i]; *at != '\0'; at++)
			buf_add(&base, *at == '@' ? span_of(secret)
			                          : (struct span){at, 1});

		auto_free char *text = refusal(buf_string(&base), "");
		if (strstr(text, secret) != NULL)
			fail_msg("%s", text);
	}
}

TEST(warnings)
{
	static const char *const cases[][2] = {
		{API "    depends_on: [b]\n  b: {port: 1, autostart: false}\n",
	         "atlas.yaml:4: services.api.depends_on[0]: 'b' has autostart: "
	         "false"},
		{API "    depends_on: [b]\n  b: {command: b}\n",
	         "when it is healthy"},
		{HEAD "  tunnel:\n", "services.tunnel: its log"},
		{HEAD "  api.prev:\n", "its log"},
		{API "actions: [{key: a, label: A b, command: a}, {key: b, "
	             "label: a-B, command: b}]\n",
	         "actions[1].label: its log"},
		{API "actions: [{key: q, label: A, command: a}]\n",
	         "key of the dashboard"},
		{API
	         "    open_key: a\nactions: [{key: a, label: A, command: a}]\n",
	         "open_key of 'api'"},
		{API "actions: [{key: a, label: A, command: a, pause_services: "
	             "[apo]}]\n",
	         "(did you mean 'api'?)"},
		{API "agents: {stop_service: {deny: [API, db]}}\n",
	         "deny[1]: unknown service 'db'"},
		{API "agents: {run_action: {deny: [Reset]}}\n",
	         "unknown action 'Reset'"},
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_config struct config *config = load(cases[i][0]);

		assert_int_equal(config->warnings.count, 1);
		assert_holds(config->warnings.items[0], cases[i][1]);
	}
}

TEST(anchors_and_merge_keys)
{
	auto_config struct config *config =
		load("\xef\xbb\xbf---\r\nname: shop\r\n"
	             "x-a: &a {command: a, dir: a, max_restarts: 1}\r\n"
	             "x-b: &b {<<: *a, dir: b, critical: true}\r\n"
	             "x-c: &c {dir: c, lock_file: &lock c}\r\n"
	             "services:\r\n"
	             "  api:\r\n    command: |\r\n      one\r\n      two\r\n"
	             "    <<: [*b, *c]\r\n    env: {LOCK: *lock}\r\n"
	             "  web: *a\r\n---\r\n");
	const struct service_config *api = config_service(config, "api");

	assert_string_equal(api->command, "one\ntwo\n");
	assert_string_equal(api->dir, "b");
	assert_string_equal(api->lock_file, "c");
	assert_string_equal(api->env.items[0].value, "c");
	assert_true(api->critical && api->max_restarts == 1);
	assert_string_equal(config_service(config, "web")->command, "a");
}

TEST(local_overrides)
{
	auto_config struct config *config = load_with(
		API
		"    &shared {command: a, port: 1, health: 'http://a/', "
		"enabled: false}\n"
		"  web: *shared\n" TUNNEL "pre_command: make\n"
		"profiles: {a: [api], b: [api]}\n"
		"actions:\n- {key: a, label: A, command: a, confirm: Sure}\n"
		"- {key: b, label: B, command: b}\n",
		"services:\n  api: {port: 2, health: '', command: }\n  gone: "
		"{port: 3}\n"
		"tunnel: {local_port: 6000}\npre_command: ''\n"
		"profiles: {b: [web], c: []}\n"
		"actions: [{key: c, label: C, command: c}, {key: a, label: "
		"Mine, command: m}]\n",
		0);
	const struct service_config *api = config_service(config, "api");

	assert_true(api->port == 2 && api->health == NULL);
	assert_string_equal(api->command, "a");
	assert_int_equal(config_service(config, "web")->port, 1);
	assert_int_equal(config->tunnel->local_port, 6000);
	assert_int_equal(config->tunnel->remote_port, 5432);
	assert_string_equal(config->pre_command, "");
	assert_int_equal(config->profile_count, 3);
	assert_string_equal(config_profile(config, "b")->services.items[0],
	                    "web");
	assert_int_equal(config->action_count, 3);
	assert_string_equal(config->actions[0].label, "Mine");
	assert_null(config->actions[0].confirm);
	assert_int_equal(config->warnings.count, 1);
	assert_holds(config->warnings.items[0],
	             "atlas.local.yaml:3: services.gone: skipped");
}

TEST(local_variables_and_services)
{
	auto_config struct config *config = load_with(
		"name: a\nservices:\n  api: {command: a, env: {A: 1, B: 2}}\n",
		"services:\n  api: {env: {B: 3, C: 4}, stop_signal: sigint}\n"
		"  mine: {command: m, dir: d, depends_on: {api: started}}\n",
		0);
	const struct service_config *api = config_service(config, "api");

	assert_int_equal(api->env.count, 3);
	assert_string_equal(api->env.items[0].value, "1");
	assert_string_equal(api->env.items[1].value, "3");
	assert_int_equal(config_signal(api->stop_signal), config_signal("2"));
	assert_int_equal(config_signal("2x"), 0);
	assert_string_equal(config_service(config, "mine")->dir, "d");
	assert_int_equal(config->warnings.count, 0);
}

TEST(local_mistakes)
{
	assert_refused(API, "agents: {control: allow}\n",
	               "atlas.local.yaml:1: agents: unknown field");
	assert_refused(API, "services: {api: {dir: x}}\n",
	               "services.api.dir: unknown field");
	assert_refused(API, "services: [api]\n",
	               "atlas.local.yaml:1: services: must be a map");
	assert_refused(API "    port: x\n", "services: {api: {port: 1}}\n",
	               "atlas.yaml:4: services.api.port");
	assert_refused(API "    prot: 1\n", "name: mine\n",
	               "atlas.yaml:4: services.api.prot");
	assert_refused(API "actions: [{key: a, label: A, command: a}]\n",
	               "actions: [{key: a, label: B, command: b}, {key: a, "
	               "label: C, command: c}]\n",
	               "duplicate action key");
}

TEST(port_offset)
{
	const char *base = API
		"    port: 3000\n    health: http://u:3000@[::1]:3000/a:3000\n"
		"    ready: {http: /:3000}\n"
		"  db: {port: 5432, health: 'http://db:54321/'}\n  "
		"job:\n" TUNNEL;
	auto_config struct config *config = load_with(base, "", 100);
	const struct service_config *api = config_service(config, "api");
	auto_error struct error err = {0};

	assert_int_equal(api->port, 3100);
	assert_string_equal(api->health, "http://u:3000@[::1]:3100/a:3000");
	assert_string_equal(api->ready->http, "http://127.0.0.1:3100/:3000");
	assert_string_equal(config_service(config, "db")->health,
	                    "http://db:54321/");
	assert_int_equal(config_service(config, "job")->port, 0);
	assert_int_equal(config->tunnel->local_port, 5533);
	assert_int_equal(config->tunnel->remote_port, 5432);

	assert_null(config_parse(span_of(base), SPAN(""),
	                         &(struct port_plan){.offset = 61000}, &err));
	assert_holds(err.text, "takes port 5432 past 65535");
}

TEST(port_offset_variable)
{
	const char *const ignored[] = {"", "0", "-1", "65536", "1x"};

	for (size_t i = 0; i < ARRAY_LEN(ignored); i++) {
		setenv("ATLAS_PORT_OFFSET", ignored[i], 1);
		assert_int_equal(port_offset_from_environment(), 0);
	}
	setenv("ATLAS_PORT_OFFSET", "65535", 1);
	assert_int_equal(port_offset_from_environment(), 65535);
}

TEST(actions_and_policy)
{
	auto_config struct config *config =
		load(API "  db:\nactions:\n"
	                 "- {key: b, label: Build, command: a}\n"
	                 "- {key: B, label: Bench, command: a}\n"
	                 "- {key: \xc3\xa9, label: b, command: a}\n"
	                 "- {key: x, label: Reset DB, command: a}\n"
	                 "agents:\n  control: deny\n  start_service: allow\n"
	                 "  restart_service: {allow: [API]}\n"
	                 "  run_action: {deny: [B, reset db]}\n");
	auto_config struct config *open = load(API);

	assert_string_equal(config_action(config, "b")->label, "Build");
	assert_string_equal(config_action(config, "BENCH")->key, "B");
	assert_null(config_action(config, "X"));

	assert_true(agents_allow(open, AGENT_STOP_SERVICE, "api"));
	assert_false(agents_allow(config, AGENT_STOP_SERVICE, "api"));
	assert_true(agents_allow(config, AGENT_START_SERVICE, "db"));
	assert_true(agents_allow(config, AGENT_RESTART_SERVICE, "api"));
	assert_false(agents_allow(config, AGENT_RESTART_SERVICE, "db"));
	assert_true(agents_allow(config, AGENT_RUN_ACTION, "b"));
	assert_true(agents_allow(config, AGENT_RUN_ACTION, "\xc3\xa9"));
	assert_false(agents_allow(config, AGENT_RUN_ACTION, "bench"));
	assert_false(agents_allow(config, AGENT_RUN_ACTION, "x"));
}

/* The lowest name of those that wait for nothing but the first `placed`. */
static const char *
first_free(const struct config *config, size_t placed)
{
	const char *first = NULL;

	for (size_t i = placed; i < config->service_count; i++) {
		const struct service_config *service = &config->services[i];
		bool waits = false;

		for (size_t j = 0; j < service->depends_on.count; j++)
			waits |= config_service(
					 config,
					 service->depends_on.items[j].name) >=
			         &config->services[placed];
		if (!waits &&
		    (first == NULL || strcmp(service->name, first) < 0))
			first = service->name;
	}
	return first;
}

TEST(any_graph_is_put_in_start_order)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		size_t count = 1 + random_below(&seed, 20), names[20];
		auto_buf struct buf base = {0};

		buf_puts(&base, HEAD);
		for (size_t i = 0; i < count; i++) {
			names[i] = random_below(&seed, 1000) * 100 + i;
			buf_printf(&base, "  s%zu: {depends_on: [", names[i]);
			for (size_t j = 0; j < i; j++)
				if (random_below(&seed, 5) == 0)
					buf_printf(&base, "s%zu,", names[j]);
			buf_puts(&base, "]}\n");
		}

		auto_config struct config *config = load(buf_string(&base));
		assert_int_equal(config->service_count, count);
		for (size_t i = 0; i < count; i++) {
			struct dependency_list list =
				config->services[i].depends_on;

			assert_string_equal(config->services[i].name,
			                    first_free(config, i));
			for (size_t j = 0; j < list.count; j++)
				assert_string_equal(
					config->services[list.items[j].index]
						.name,
					list.items[j].name);
		}
	}
}

static void
add_chain(struct buf *base, size_t count)
{
	buf_puts(base, HEAD);
	for (size_t i = 1; i < count; i++)
		buf_printf(base, "  s%zu: {depends_on: [s%zu]}\n", i, i + 1);
	buf_printf(base, "  s%zu:\n", count);
}

TEST(limits)
{
	auto_buf struct buf most = {0}, more = {0}, deep = {0}, laughs = {0},
			    typos = {0};

	add_chain(&most, CONFIG_MAX_ENTRIES);
	auto_config struct config *config = load(buf_string(&most));
	assert_string_equal(config->services[0].name, "s1000");
	add_chain(&more, CONFIG_MAX_ENTRIES + 1);
	assert_refused(buf_string(&more), "", "more than 1000 entries");

	for (size_t i = 0; i < CONFIG_MAX_BYTES; i++)
		buf_putc(&deep, '[');
	assert_refused(buf_string(&deep), "", "nested more than 32 levels");

	buf_puts(&laughs, API "x-0: &a0 [a]\n");
	for (int i = 0; i < 64; i++)
		buf_printf(&laughs, "x-%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1,
		           i, i);
	assert_refused(buf_string(&laughs), "", "with aliases expanded");

	buf_puts(&typos, API);
	for (int i = 0; i < 500; i++)
		buf_printf(&typos, "    typo%d: 1\n", i);
	auto_free char *text = refusal(buf_string(&typos), "");
	assert_holds(text, "more than 100 config errors:");
}

static char *
services_with_regex(int count, const char *regex)
{
	struct buf text = {0};

	buf_puts(&text, HEAD);
	for (int i = 0; i < count; i++)
		buf_printf(&text, "  s%d: {ready_log: '%s'}\n", i, regex);
	return buf_take(&text);
}

TEST(regex_limits)
{
	const char *const wide[] = {"(?i)[a-\\u044f]",
	                            "(?i)[a-\\x{44f}]",
	                            "(?i:[a-\xd1\x8f])",
	                            "(?i)[a-\\\xd1\x8f]",
	                            "(?i)[\\Q]\\Ea-(?u)\xd1\x8f]",
	                            "(?ixx)[a- \xd1\x8f]",
	                            "(?i)[a-\\Q\xd1\x8f\\E]"};
	char longest[4098] = "";

	for (size_t i = 0; i < ARRAY_LEN(wide); i++) {
		auto_free char *most = services_with_regex(128, wide[i]);
		auto_free char *more = services_with_regex(129, wide[i]);
		auto_config struct config *config = load(most);

		assert_int_equal(config->service_count, 128);
		assert_refused(more, "", "more than 128 ranges");
	}

	auto_free char *usual = services_with_regex(
		1000, "[a-\xd1\x8f](?i)worker-\\d+ [a-z]+ - up");
	auto_config struct config *config = load(usual);
	assert_int_equal(config->service_count, 1000);

	auto_free char *too_long =
		services_with_regex(1, memset(longest, 'a', 4097));
	assert_refused(too_long, "", "longer than 4096 bytes");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults),
		cmocka_unit_test(values_and_what_they_imply),
		cmocka_unit_test(sizes),
		cmocka_unit_test(all_errors_at_once_in_file_order),
		cmocka_unit_test(each_mistake_is_one_error),
		cmocka_unit_test(errors_quote_no_value),
		cmocka_unit_test(warnings),
		cmocka_unit_test(anchors_and_merge_keys),
		cmocka_unit_test(local_overrides),
		cmocka_unit_test(local_variables_and_services),
		cmocka_unit_test(local_mistakes),
		cmocka_unit_test(port_offset),
		cmocka_unit_test(port_offset_variable),
		cmocka_unit_test(actions_and_policy),
		cmocka_unit_test(any_graph_is_put_in_start_order),
		cmocka_unit_test(limits),
		cmocka_unit_test(regex_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
