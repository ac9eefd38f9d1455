#include "atlas/base/loop.h"
#include "atlas/base/alloc.h"

#include <string.h>

struct event_base *
loop_new(struct event_config *config)
{
	if (config == NULL)
		config = xcheck(event_config_new());
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);

	struct event_base *base = event_base_new_with_config(config);

	if (base == NULL)
		fatal("cannot make an event loop: %s", strerror(errno));
	event_config_free(config);
	return base;
}

struct event_base *
loop_new_polling(void)
{
	struct event_config *config = xcheck(event_config_new());

	event_config_require_features(config, EV_FEATURE_FDS);
	return loop_new(config);
}
