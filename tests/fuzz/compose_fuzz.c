#include "atlas/config/compose_model.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_compose_model struct compose_model model = {0};
	auto_error struct error err = {0};

	if (!compose_model_parse(&model,
	                         (struct span){(const char *)data, size}, &err))
		return 0;
	for (size_t i = 0; i < model.service_count; i++)
		for (size_t j = 0; j < model.services[i].port_count; j++) {
			struct compose_port port = model.services[i].ports[j];

			REQUIRE(port.first <= port.last);
			REQUIRE(port.first == 0 || port.after[0] == ':');
			REQUIRE(port.before[0] == '\0' ||
			        span_ends(span_of(port.before), ":"));
		}
	return 0;
}
