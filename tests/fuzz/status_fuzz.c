/*
 * Any runner's status file, or the text of a refusal. What is decoded can be
 * shown, and means the same after it has been encoded and decoded again.
 */
#include "atlas/status/foreign.h"
#include "atlas/status/summary.h"
#include "fuzz.h"

static void
describe(const struct stack_status *status, struct buf *out)
{
	summary_states(status, out);
	for (size_t i = 0; i < status->row_count; i++) {
		const struct service_status *row = &status->rows[i];

		for (enum column column = 0; column <= COLUMN_HEALTH; column++)
			summary_cell(row, column, 1, out);
		summary_explain(row, out);
		buf_printf(out, "%d%d%d%d\n", summary_tone(row),
		           status_is_ready(row), status_is_wanted(row),
		           status_has_crashed(row));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_status struct stack_status status = status_decode(
		json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL));
	auto_status struct stack_status again =
		status_decode(status_encode(&status, VIEW_FILE));
	json_auto_t *reply = status_encode(&status, VIEW_TOOL);
	auto_buf struct buf first = {0}, second = {0};

	describe(&status, &first);
	describe(&again, &second);
	REQUIRE(strcmp(buf_string(&first), buf_string(&second)) == 0);
	REQUIRE(json_array_size(json_object_get(reply, "services")) ==
	        status.service_count);

	auto_error struct error err = {
		.text = xstrndup((const char *)data, size)};

	foreign_refusal(&err);
	REQUIRE((err.kind == ERROR_UNCONFIRMED) ==
	        (err.subject != NULL && err.detail != NULL));
	return 0;
}
