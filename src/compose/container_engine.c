#include "compose/container_engine.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/base/spawn.h"
#include "atlas/base/subprocess.h"

#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#define ENGINE_WAIT_MS 15000
#define ENGINE_RETRY_MS 500
#define FOLLOW_FIRST_PAUSE_MS 250
#define FOLLOW_MAX_PAUSE_MS 4000

static bool
await_engine(const char *program, struct error *err)
{
	int64_t deadline = clock_steady_ms() + ENGINE_WAIT_MS;

	while (!subprocess_ask(NULL, WORDS(program, "info"), CONTAINER_ANSWER_S,
	                       NULL, err)) {
		if (err->code != 0 || clock_steady_ms() >= deadline)
			return false;
		poll(NULL, 0, ENGINE_RETRY_MS);
	}
	return true;
}

bool
container_engine_open(struct container_engine *engine, const char *wanted,
                      struct error *err)
{
	const char *program = wanted != NULL ? wanted : "docker";
	bool up = await_engine(program, err);

	if (!up && wanted == NULL && err->code == ENOENT)
		up = await_engine(program = "podman", err);
	if (!up && err->code == ENOENT)
		return error_set(err, "%s is not installed",
		                 wanted != NULL ? wanted
		                                : "docker (or podman)");
	if (!up)
		return error_set(err, "%s info failed: %s", program, err->text);

	auto_free char *alone = xasprintf("%s-compose", program);

	*engine = (struct container_engine){program, json_array()};
	if (subprocess_ask(NULL, WORDS(program, "compose", "version"),
	                   CONTAINER_ANSWER_S, NULL, err))
		words_add(engine->compose, WORDS(program, "compose"));
	else if (subprocess_ask(NULL, WORDS(alone, "version"),
	                        CONTAINER_ANSWER_S, NULL, err))
		words_add(engine->compose, WORDS(alone));
	else
		return error_set(err,
		                 "neither '%s compose' nor %s is installed",
		                 program, alone);
	return true;
}

/* ids has one on each line. */
static json_t *
inspect(const char *program, struct span ids, struct error *err)
{
	json_auto_t *words = json_pack("[ss]", program, "inspect");
	auto_buf struct buf answer = {0};

	for (struct span id; span_split(&ids, '\n', &id);)
		if (span_trim(id).len > 0)
			json_array_append_new(words,
			                      json_from_bytes(span_trim(id)));
	if (json_array_size(words) == 2)
		return json_array();
	if (!subprocess_ask(words, WORDS(NULL), CONTAINER_ANSWER_S, &answer,
	                    err))
		return NULL;

	json_auto_t *containers = json_loads(buf_string(&answer), 0, NULL);

	if (!json_is_array(containers)) {
		error_set(err, "%s inspect printed no list", program);
		return NULL;
	}
	return steal(&containers);
}

/* podman-compose has no --all, and lists stopped containers without it. */
json_t *
container_engine_inspect(const struct container_engine *engine,
                         struct error *err)
{
	auto_buf struct buf ids = {0};

	if (!subprocess_ask(engine->compose, WORDS("ps", "--all", "-q"),
	                    CONTAINER_ANSWER_S, &ids, err) &&
	    !subprocess_ask(engine->compose, WORDS("ps", "-q"),
	                    CONTAINER_ANSWER_S, &ids, err))
		return NULL;
	return inspect(engine->program, buf_span(&ids), err);
}

const char *
container_label(const json_t *container, const char *name)
{
	auto_free char *key = xasprintf("com.docker.compose.%s", name);

	return json_get_text(
		json_object_get(json_object_get(container, "Config"), "Labels"),
		key);
}

static bool
is_running(const json_t *container)
{
	const json_t *state = json_object_get(container, "State");

	return json_get_bool(state, "Running") &&
	       !json_get_bool(state, "Restarting");
}

static bool
health_is(const json_t *container, const char *status)
{
	const json_t *health =
		json_object_get(json_object_get(container, "State"), "Health");

	return is_running(container) &&
	       strcmp(json_get_text(health, "Status"), status) == 0;
}

bool
container_is_starting(const json_t *container)
{
	return health_is(container, "starting");
}

char *
container_problem(const json_t *container)
{
	const json_t *state = json_object_get(container, "State");
	int64_t code = json_get_int(state, "ExitCode", 0);

	if (health_is(container, "unhealthy"))
		return xstrdup("its container is unhealthy");
	if (is_running(container) || code == 0)
		return NULL;
	return xasprintf("its container exited with code %jd%s", (intmax_t)code,
	                 json_get_bool(state, "OOMKilled") ? ", out of memory"
	                                                   : "");
}

char *
container_time_now(void)
{
	struct timespec now;
	struct tm fields;
	char text[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&now.tv_sec, &fields));
	return xasprintf("%s.%09ldZ", text, now.tv_nsec);
}

static void
print_logs(const char *program, const char *id, const char *since)
{
	pid_t pid = spawn(&(struct spawn_options){
		.argv = WORDS(program, "logs", "--follow", "--since", since,
	                      id)});

	if (pid > 0)
		waitpid(pid, NULL, 0);
}

/* "logs --follow" ends when the container does. */
void
container_follow(const char *program, const char *id, const char *since)
{
	for (char *from = xstrdup(since), *started = NULL;;) {
		print_logs(program, id, from);
		free(from);
		from = container_time_now();
		for (int pause = FOLLOW_FIRST_PAUSE_MS;;
		     pause += pause < FOLLOW_MAX_PAUSE_MS ? pause : 0) {
			auto_error struct error err = {0};
			json_auto_t *found =
				inspect(program, span_of(id), &err);
			const json_t *container = json_array_get(found, 0);
			auto_free char *problem = container_problem(container);
			const char *start = json_get_text(
				json_object_get(container, "State"),
				"StartedAt");
			bool again = container != NULL && started != NULL &&
			             strcmp(start, started) != 0;

			if (pause == FOLLOW_FIRST_PAUSE_MS && problem != NULL)
				fprintf(stderr, "atlas: error: %s\n", problem);
			if (problem != NULL && !is_running(container))
				exit((int)json_get_int(
					json_object_get(container, "State"),
					"ExitCode", 1));
			if (container != NULL) {
				free(started);
				started = xstrdup(start);
			}
			poll(NULL, 0, pause);
			if (again || is_running(container))
				break;
		}
	}
}

void
container_await(const char *program, const char *id)
{
	for (int pause = FOLLOW_FIRST_PAUSE_MS;;
	     pause += pause < FOLLOW_MAX_PAUSE_MS ? pause : 0) {
		auto_error struct error err = {0};
		json_auto_t *found = inspect(program, span_of(id), &err);
		const json_t *container = json_array_get(found, 0);

		if (is_running(container) &&
		    !health_is(container, "unhealthy") &&
		    !container_is_starting(container))
			return;
		poll(NULL, 0, pause);
	}
}
