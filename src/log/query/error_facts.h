/* What a query for errors has to know besides the logs. */
#ifndef ATLAS_LOG_QUERY_ERROR_FACTS_H
#define ATLAS_LOG_QUERY_ERROR_FACTS_H

#include "atlas/config/model.h"
#include "atlas/log/errors.h"
#include "atlas/status/status.h"

struct error_facts {
	struct stack_status status; /* empty if there is none */
	int64_t session_us;         /* when the last runner started */
	struct config
		*config; /* NULL if it is invalid: then nothing is noise */
};

#endif
