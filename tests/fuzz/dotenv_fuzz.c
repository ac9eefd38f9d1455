#include "atlas/config/config.h"
#include "atlas/config/variables.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {(const char *)data, size};
	auto_dotenv struct dotenv env = {0};
	auto_error struct error err = {0};

	if (!dotenv_parse(&env, ".env", text, &err)) {
		REQUIRE(memchr(data, '\0', size) != NULL);
		return 0;
	}
	for (size_t i = 0; i < env.count; i++) {
		struct dotenv_entry entry = env.entries[i];

		REQUIRE(entry.name[0] != '\0');
		REQUIRE(strpbrk(entry.name, "= \t\r\n") == NULL);
		REQUIRE(strchr(entry.value, '\r') == NULL);
		REQUIRE(i == 0 || entry.line > env.entries[i - 1].line);
	}

	auto_config struct config *config =
		config_parse(SPAN("{name: x, services: {a: {port: 80}}}"),
	                     SPAN(""), &(struct port_plan){.offset = 1}, &err);
	json_auto_t *environment = json_object();

	if (!variables_apply(environment, config, NULL, &env, &err) ||
	    env.count == 0)
		return 0;

	/* A value with no reference and no port is taken as it is. */
	struct dotenv_entry last = env.entries[env.count - 1];

	REQUIRE(strpbrk(last.value, "$8") != NULL ||
	        strcmp(json_get_text(environment, last.name), last.value) == 0);
	return 0;
}
