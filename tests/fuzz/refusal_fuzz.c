/* The parsers of the service sandbox: of output, commands and settings files.
 */
#include "atlas/config/needs.h"
#include "atlas/confine/confine.h"
#include "atlas/confine/refusal.h"
#include "confine/path_table.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = {(const char *)data, size};
	struct refusal_clues clues = {0};
	auto_buf struct buf window = {0};

	for (int batch = 0; batch < 2; batch++)
		refusal_scan(&clues, &window, text);
	REQUIRE(window.len <= 512);
	for (size_t i = 0; i < ARRAY_LEN(clues.ring); i++)
		REQUIRE(memchr(clues.ring[i].path, '\0',
		               sizeof(clues.ring[i].path)) != NULL);

	auto_free char *command = xstrndup(text.data, size);
	auto_free char *value = needs_sandbox_value(needs_of_command(command));

	REQUIRE(value == NULL || strchr(value, '\n') == NULL);
	REQUIRE(!settings_are_plain(TEST_KNOWN_KEYS, text) ||
	        strstr(command, "_auth") == NULL);
	return 0;
}
