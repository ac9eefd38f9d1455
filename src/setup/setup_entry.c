#include "atlas/setup/setup_entry.h"

void
server_entry_free(struct server_entry *entry)
{
	buf_free(&entry->command);
}

bool
server_entry_is_ours(const struct server_entry *entry)
{
	struct span command = buf_span(&entry->command);

	return entry->plain &&
	       (span_is(command, PROGRAM) || span_ends(command, "/" PROGRAM));
}

void
text_splice(struct buf *out, struct span text, struct span part,
            struct span with)
{
	buf_add(out, span_between(text.data, part.data));
	buf_add(out, with);
	buf_add(out, span_between(span_end(part), span_end(text)));
}

const char *
text_newline(struct span text)
{
	return memmem(text.data, text.len, "\r\n", 2) != NULL ? "\r\n" : "\n";
}
