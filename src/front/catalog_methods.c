/* The methods for resources, prompts and their completions. */
#include "atlas/base/alloc.h"
#include "atlas/tools/catalog.h"
#include "atlas/tools/stack_tools.h"
#include "front/methods.h"

#define COMPLETIONS_MAX 100

void
method_list_resources(struct request *request, struct params params)
{
	(void)params;
	request_result_json(request, "resources", resources_describe(false));
}

void
method_list_templates(struct request *request, struct params params)
{
	(void)params;
	request_result_json(request, "resourceTemplates",
	                    resources_describe(true));
}

void
method_list_prompts(struct request *request, struct params params)
{
	(void)params;
	request_result_json(request, "prompts", prompts_describe());
}

static void
fail(struct request *request, struct answer answer)
{
	request_fail_data(request,
	                  answer.kind == ERROR_LOST ? RPC_INTERNAL_ERROR
	                                            : RPC_INVALID_PARAMS,
	                  answer.text, NULL);
}

void
resource_not_found(struct request *request, const char *uri, struct span why)
{
	auto_free char *unknown = xasprintf("unknown resource: %s", uri);

	request_fail_data(request,
	                  request_is_newest(request) ? RPC_INVALID_PARAMS
	                                             : RPC_RESOURCE_NOT_FOUND,
	                  why.len > 0 ? why : span_of(unknown),
	                  json_pack("{s:s}", "uri", uri));
}

static void
on_resource(struct request *request, struct answer answer)
{
	const struct resource *resource = request->row;
	const char *uri = request->state;
	auto_buf struct buf result = {0};

	if (!answer.ok && answer.kind != ERROR_LOST && resource->lines > 0) {
		resource_not_found(request, uri, answer.text);
	} else if (!answer.ok) {
		fail(request, answer);
	} else {
		buf_puts(&result, "\"contents\":[{\"uri\":");
		json_write_string(&result, span_of(uri));
		buf_printf(&result, ",\"mimeType\":\"%s\",\"text\":",
		           resource->mime_type);
		json_write_string(&result, answer.text);
		buf_puts(&result, "}]");
		request_result(request, buf_span(&result));
	}
}

void
method_read_resource(struct request *request, struct params params)
{
	const char *uri = json_get_string(params.value, "uri");
	auto_buf struct buf args = {0};
	const struct resource *resource =
		uri != NULL ? resource_find(uri, &args) : NULL;

	if (uri == NULL) {
		request_fail(request, RPC_INVALID_PARAMS,
		             "missing resource uri");
	} else if (resource == NULL) {
		resource_not_found(request, uri, SPAN(""));
	} else {
		request->row = resource;
		request->state = xstrdup(uri);
		request->free_state = free;
		request_call(request, resource->lane, resource->tool,
		             buf_span(&args), on_resource);
	}
}

static void
on_prompt(struct request *request, struct answer answer)
{
	const struct prompt *prompt = request->row;
	auto_buf struct buf result = {0};

	if (!answer.ok) {
		fail(request, answer);
		return;
	}
	buf_puts(&result, "\"description\":");
	json_write_string(&result, span_of(prompt->about));
	buf_puts(&result, ",\"messages\":[{\"role\":\"user\",\"content\":{"
	                  "\"type\":\"text\",\"text\":");
	json_write_string(&result, answer.text);
	buf_puts(&result, "}}]");
	request_result(request, buf_span(&result));
}

/* A prompt's arguments are strings; any other value counts as absent. */
static bool
prompt_arguments(const struct prompt *prompt, const json_t *given,
                 struct buf *out, struct error *err)
{
	json_auto_t *args = json_object();

	for (const struct param *param = prompt->params; param && param->name;
	     param++) {
		const char *value = json_get_string(given, param->name);

		if (value != NULL && strlen(value) > STACK_TEXT_MAX)
			return error_set(err, "'%s' is too long", param->name);
		if (value != NULL && span_trim(span_of(value)).len > 0)
			json_object_set_new(args, param->name,
			                    json_string(value));
		else if (param->required)
			return error_set(err, "missing required argument: %s",
			                 param->name);
	}
	json_write(out, args, JSON_COMPACT);
	return true;
}

static const struct prompt *
named_prompt(const json_t *object, struct error *err)
{
	const char *name = json_get_string(object, "name");
	const struct prompt *prompt = name != NULL ? prompt_find(name) : NULL;

	if (name == NULL)
		error_set(err, "missing prompt name");
	else if (prompt == NULL)
		error_set(err, "unknown prompt: %s", name);
	return prompt;
}

void
method_get_prompt(struct request *request, struct params params)
{
	auto_error struct error err = {0};
	auto_buf struct buf args = {0};
	const struct prompt *prompt = named_prompt(params.value, &err);

	if (prompt == NULL ||
	    !prompt_arguments(prompt,
	                      json_object_get(params.value, "arguments"), &args,
	                      &err)) {
		request_fail(request, RPC_INVALID_PARAMS, "%s", err.text);
		return;
	}
	request->row = prompt;
	request_call(request, LANE_QUICK, prompt->call, buf_span(&args),
	             on_prompt);
}

static void
on_completions(struct request *request, struct answer answer)
{
	json_int_t total = 0;

	if (!answer.ok) {
		fail(request, answer);
		return;
	}

	json_t *values = json_array();
	for (struct span name; span_split(&answer.text, '\n', &name);)
		if (total++ < COMPLETIONS_MAX)
			json_array_append_new(values, json_from_bytes(name));
	request_result_json(request, "completion",
	                    json_pack("{s:o, s:I, s:b}", "values", values,
	                              "total", total, "hasMore",
	                              total > COMPLETIONS_MAX));
}

void
method_complete(struct request *request, struct params params)
{
	const json_t *ref = json_object_get(params.value, "ref");
	const json_t *argument = json_object_get(params.value, "argument");
	const char *name = json_get_string(argument, "name");
	const char *value = json_get_string(argument, "value");
	bool of_logs = json_get_string(ref, "uri") != NULL;
	auto_error struct error err = {0};
	auto_buf struct buf args = {0};

	if (!of_logs && named_prompt(ref, &err) == NULL) {
		request_fail(request, RPC_INVALID_PARAMS, "%s", err.text);
	} else if (name == NULL || value == NULL) {
		request_fail(request, RPC_INVALID_PARAMS,
		             "argument needs a name and a value");
	} else if (strcmp(name, "service") != 0 ||
	           strlen(value) > STACK_TEXT_MAX) {
		on_completions(request, (struct answer){.ok = true});
	} else {
		buf_printf(&args, "{\"logs\":%s,\"prefix\":",
		           of_logs ? "true" : "false");
		json_write_string(&args, span_of(value));
		buf_putc(&args, '}');
		request_call(request, LANE_QUICK, CALL_COMPLETE,
		             buf_span(&args), on_completions);
	}
}
