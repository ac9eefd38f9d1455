#include "atlas/config/dotenv.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {(const char *)data, size};
	auto_dotenv struct dotenv env = {0};
	auto_error struct error err = {0};

	if (!dotenv_parse(&env, text, &err)) {
		REQUIRE(memchr(data, '\0', size) != NULL);
		return 0;
	}

	size_t count = env.variables.count;
	for (size_t i = 0; i < count; i++) {
		struct variable variable = env.variables.items[i];

		REQUIRE(variable.name[0] != '\0');
		REQUIRE(strpbrk(variable.name, "= \t\r\n") == NULL);
		REQUIRE(strchr(variable.value, '\r') == NULL);
	}
	REQUIRE(dotenv_parse(&env, text, &err));
	REQUIRE(env.variables.count == count);
	return 0;
}
