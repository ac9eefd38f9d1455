#include "atlas/config/detect.h"
#include "atlas/base/alloc.h"
#include "atlas/base/arena.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"
#include "atlas/config/config.h"
#include "atlas/config/install.h"

#include <fcntl.h>
#include <pcre2.h>

#define FIRST_FREE_PORT 4010
#define NAME_MAX_BYTES 64
#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* The first group of each is what is looked for. */
#define PORT_IN_COMMAND               \
	"(?:(?<!\\S)(?:--port|-p)[= " \
	"]+|\\bPORT=|\\.listen\\(\\s*)(\\d+)(?![\\d:])"
#define PORT_IN_SOURCE                                                        \
	"(?:\\.listen\\(|\\b(?i:port)\\)?\\s*(?:=|\\|\\||\\?\\?))\\s*['\"]?(" \
	"\\d{2,})"
#define SOURCE_IN_COMMAND "(?<!\\S)(\\w[\\w./-]*\\.(?:[cm]?[jt]s))(?!\\S)"
#define READS_PORT "((?:\\$\\{?|env\\.)PORT\\b)"

/* Servers that are started without a port, and pay no heed to PORT. */
static const struct {
	const char *pattern;
	uint16_t port;
} usual_ports[] = {
	{.pattern = "(?<!\\S)(vite)( dev| serve)?( -|$)", .port = 5173},
	{.pattern = "(?<!\\S)(astro) dev\\b", .port = 4321},
	{.pattern = "(?<!\\S)(ng) serve\\b", .port = 4200},
	{.pattern = "(?<!\\S)(next|nux[ti]) (dev|start)\\b", .port = 3000},
};

void
draft_free(struct draft *draft)
{
	free(draft->services);
	arena_free(&draft->arena);
}

/* The first group of the first match; empty if there is none. */
static struct span
search(const char *pattern, struct span text)
{
	int problem;
	size_t offset;
	pcre2_code *code =
		xcheck(pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
	                             0, &problem, &offset, NULL));
	pcre2_match_data *match = xcheck(pcre2_match_data_create(2, NULL));
	const size_t *at = pcre2_get_ovector_pointer(match);
	struct span found = SPAN("");

	if (pcre2_match(code, (PCRE2_SPTR)text.data, text.len, 0, 0, match,
	                NULL) >= 0)
		found = span_between(text.data + at[2], text.data + at[3]);
	pcre2_match_data_free(match);
	pcre2_code_free(code);
	return found;
}

static uint16_t
search_port(const char *pattern, struct span text)
{
	uint64_t port;

	return span_to_u64(search(pattern, text), &port) && port <= UINT16_MAX
	               ? (uint16_t)port
	               : 0;
}

static bool
read_file(int dir, const char *name, struct buf *out)
{
	auto_close int fd =
		openat(dir, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return fd >= 0 && io_read_all(fd, CONFIG_MAX_BYTES, out);
}

static bool
port_taken(const struct draft *draft, uint16_t port)
{
	for (size_t i = 0; i < draft->count; i++)
		if (draft->services[i].port == port)
			return true;
	return false;
}

/*
 * A service with a port that it never listens on would never be ready. So it
 * gets one only if it names one, or takes the one that it is given in PORT.
 */
static uint16_t
detect_port(const struct draft *draft, int dir, struct span command,
            bool takes_port)
{
	struct span name = search(SOURCE_IN_COMMAND, command);
	auto_free char *path = xstrndup(name.data, name.len);
	auto_buf struct buf source = {0};
	uint16_t port = search_port(PORT_IN_COMMAND, command);

	for (size_t i = 0; port == 0 && i < ARRAY_LEN(usual_ports); i++)
		if (search(usual_ports[i].pattern, command).len > 0)
			port = usual_ports[i].port;
	if (port == 0 && read_file(dir, path, &source) &&
	    search("(\\.listen\\()", buf_span(&source)).len > 0) {
		port = search_port(PORT_IN_SOURCE, buf_span(&source));
		takes_port |= search(READS_PORT, buf_span(&source)).len > 0;
	}
	if (port != 0 || !(takes_port || search(READS_PORT, command).len > 0))
		return port;
	for (port = (uint16_t)(FIRST_FREE_PORT + draft->count);
	     port_taken(draft, port);)
		port++;
	return port;
}

static const char *
unique_name(struct draft *draft, struct span wanted)
{
	char *name = arena_printf(&draft->arena, "%.*s",
	                          wanted.len < NAME_MAX_BYTES ? (int)wanted.len
	                                                      : NAME_MAX_BYTES,
	                          wanted.data);

	for (char *at = name; *(at += strspn(at, WORD)) != '\0';)
		*at = '-';
	for (size_t i = 0; i < draft->count; i++)
		if (strcmp(draft->services[i].name, name) == 0)
			return arena_printf(&draft->arena, "%s.%zu", name,
			                    draft->count + 1);
	return name;
}

/* Two that want one port are alternatives, so the second waits to be asked. */
static void
add_service(struct draft *draft, struct span name,
            struct service_config service)
{
	if (draft->count == CONFIG_MAX_ENTRIES + 1)
		return;
	service.name = unique_name(draft, name);
	if (service.port != 0 && port_taken(draft, service.port)) {
		service.port = 0;
		service.autostart = false;
	}
	*array_push(draft->services, draft->count) = service;
}

static bool
from_procfile(struct draft *draft, int dir, struct span text, struct error *err)
{
	json_auto_t *as_utf8 = json_stringn(text.data, text.len);
	struct span line, name;

	if (as_utf8 == NULL || memchr(text.data, '\0', text.len) != NULL)
		return error_set(err, "save it as UTF-8 text");
	for (size_t number = 1; span_split(&text, '\n', &line); number++) {
		line = span_trim(line);
		if (span_starts(line, "#") || !span_split(&line, ':', &name))
			continue;
		name = span_trim(name);
		line = span_trim(line);
		if (name.len == 0 || line.len == 0)
			return error_set(err, "line %zu is not 'NAME: COMMAND'",
			                 number);
		add_service(draft, name,
		            (struct service_config){
				    .command = arena_text(&draft->arena, line),
				    .port = detect_port(draft, dir, line,
		                                        span_is(name, "web")),
				    .autostart = true,
				    .oneshot = span_is(name, "release"),
			    });
	}
	draft->uses_dotenv = draft->count > 0;
	return true;
}

static const char *
script_command(struct draft *draft, const char *manager, const char *script)
{
	auto_buf struct buf command = {0};
	const char *quote =
		script[strspn(script, WORD ":.")] != '\0' ? "'" : "";

	buf_printf(&command, "%s run %s", manager, quote);
	for (; *script != '\0'; script++)
		buf_add(&command, *script == '\'' ? SPAN("'\\''")
		                                  : (struct span){script, 1});
	buf_puts(&command, quote);
	return arena_text(&draft->arena, buf_span(&command));
}

/* In the order in which they claim ports. */
static const char *const script_kinds[] = {
	"^(dev)$",
	"^(dev):",
	"^(start)$",
	"^(start:|(?!pre|post|-|dev:).*serve)",
};

/*
 * Beside a dev script, start is its twin for production, and the dev:* that it
 * names are its own to start.
 */
static bool
starts_unasked(const struct draft *draft, const json_t *scripts,
               const char *name)
{
	const char *dev = json_get_string(scripts, "dev");

	if (span_starts(span_of(name), "dev:"))
		return dev == NULL || strstr(dev, "dev:") == NULL;
	return draft->count == 0;
}

static bool
from_package(struct draft *draft, int dir, struct span text, struct error *err)
{
	json_error_t problem;
	json_auto_t *package = json_loadb(text.data, text.len,
	                                  JSON_DECODE_INT_AS_REAL, &problem);
	json_t *scripts = json_object_get(package, "scripts"), *body;
	const char *manager = install_manager(dir), *name;

	if (package == NULL)
		return error_set(err, "invalid JSON at line %d", problem.line);
	for (size_t i = 0; i < ARRAY_LEN(script_kinds); i++)
		json_object_foreach(scripts, name, body) {
			if (!json_is_string(body) ||
			    search(script_kinds[i], span_of(name)).len == 0)
				continue;
			add_service(draft, span_of(name),
			            (struct service_config){
					    .command = script_command(
						    draft, manager, name),
					    .port = detect_port(
						    draft, dir,
						    span_of(json_string_value(
							    body)),
						    false),
					    .autostart = starts_unasked(
						    draft, scripts, name),
				    });
		}
	return true;
}

static const struct source {
	const char *name;
	bool (*read)(struct draft *draft, int dir, struct span text,
	             struct error *err);
} sources[] = {
	{.name = "Procfile.dev", .read = from_procfile},
	{.name = "Procfile", .read = from_procfile},
	{.name = "package.json", .read = from_package},
};

bool
draft_detect(struct draft *draft, int dir, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(sources) && draft->count == 0; i++) {
		const struct source *source = &sources[i];
		auto_buf struct buf text = {0};

		if (!read_file(dir, source->name, &text)) {
			if (errno == ENOENT)
				continue;
			return error_sys(err, "cannot read %s", source->name);
		}
		if (!source->read(draft, dir, without_bom(buf_span(&text)),
		                  err))
			return error_set(err, "%s: %s", source->name,
			                 err->text);
		if (draft->count > 0)
			draft->source = source->name;
	}
	return true;
}
