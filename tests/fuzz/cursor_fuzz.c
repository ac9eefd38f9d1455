#include "atlas/log/cursor.h"

#include "fuzz.h"

/* Whatever was read, valid or not, writes a cursor that reads back the same. */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_cursor struct cursor first = {0};
	auto_cursor struct cursor second = {0};
	auto_buf struct buf text = {0};
	bool valid =
		cursor_read(&first, (struct span){(const char *)data, size});

	REQUIRE(first.count <= size);
	cursor_write(&text, &first);
	REQUIRE(!valid || text.len == size);
	REQUIRE(cursor_read(&second, buf_span(&text)));
	REQUIRE(second.count == first.count);
	for (size_t i = 0; i < first.count; i++)
		REQUIRE(second.marks[i].lines == first.marks[i].lines &&
		        second.marks[i].place == first.marks[i].place);
	return 0;
}
