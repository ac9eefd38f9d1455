#include "logger/attachments.h"
#include "atlas/base/alloc.h"
#include "atlas/base/write_queue.h"
#include "atlas/log/mask_by_shape.h"

#define TAIL_LINES 20
#define TAIL_BYTES (16 << 10)
#define DISCONNECT_BYTES (4 << 20)

struct attachment {
	struct write_queue out;
	struct callback readable;
	struct buf held; /* bytes that may be the start of a secret */
	bool line_open;  /* the last line was sent without its newline */
	LIST_ENTRY(attachment) link;
};

static void
drop(void *context)
{
	struct attachment *attachment = context;

	LIST_REMOVE(attachment, link);
	callback_free(&attachment->readable);
	write_queue_free(&attachment->out);
	close(attachment->out.fd);
	buf_free(&attachment->held);
	free(attachment);
}

/* The loop drops one that is too far behind, at a safe moment. */
static void
send_bytes(struct attachment *attachment, struct span bytes)
{
	if (write_queue_len(&attachment->out) < DISCONNECT_BYTES)
		write_queue_send(&attachment->out, bytes);
	else
		callback_after(&attachment->readable, 0);
}

/* Leaves the cursor after a prompt, where the person is to type. */
static void
send_text(struct attachment *attachment, const struct capture *capture,
          struct span lines)
{
	const char *newline = capture->has_terminal ? "\r\n" : "\n";
	auto_buf struct buf masked = {0}, text = {0};

	mask_text(&masked, lines);
	lines = buf_span(&masked);
	for (struct span line; span_split(&lines, '\n', &line);) {
		buf_puts(&text, attachment->line_open ? newline : "");
		buf_add(&text, line);
		attachment->line_open = true;
	}
	if (attachment->line_open && !capture->report.at_prompt) {
		buf_puts(&text, newline);
		attachment->line_open = false;
	}
	send_bytes(attachment, buf_span(&text));
}

void
attachments_add(struct capture *capture, int fd)
{
	struct attachment *attachment = xcalloc(1, sizeof(*attachment));
	auto_buf struct buf tail = {0};

	/* It sends nothing, so any input is its end. */
	attachment->readable =
		callback_make(capture->set->loop, drop, attachment);
	callback_on(&attachment->readable, fd, EV_READ);
	write_queue_init(&attachment->out, capture->set->loop, fd, NULL, NULL);
	capture_flush(capture, false);
	if (capture_paint(capture, &tail)) {
		auto_buf struct buf masked = {0};

		send_bytes(attachment,
		           secret_set_mask(capture->set->secrets,
		                           buf_span(&tail), &masked));
	} else {
		capture_write_tail(capture, TAIL_LINES, TAIL_BYTES, &tail);
		send_text(attachment, capture, buf_span(&tail));
	}
	LIST_INSERT_HEAD(&capture->attachments, attachment, link);
}

void
attachments_offer_bytes(struct capture *capture, struct span bytes)
{
	const struct secret_set *secrets = capture->set->secrets;
	auto_buf struct buf masked = {0};
	struct attachment *attachment;

	LIST_FOREACH(attachment, &capture->attachments, link) {
		buf_add(&attachment->held, bytes);

		struct span text = buf_span(&attachment->held);
		text.len -= secret_set_unfinished(secrets, text, false);
		send_bytes(attachment, secret_set_mask(secrets, text, &masked));
		buf_drop(&attachment->held, text.len);
	}
}

void
attachments_offer_lines(struct capture *capture, struct span lines)
{
	auto_buf struct buf text = {0};
	struct attachment *attachment;

	if (capture->has_terminal || LIST_EMPTY(&capture->attachments))
		return;
	for (struct span raw; span_split(&lines, '\n', &raw);)
		buf_printf(&text, "%.*s\n", SPAN_ARGS(line_parse(raw).text));
	LIST_FOREACH(attachment, &capture->attachments, link)
		send_text(attachment, capture, buf_span(&text));
}

void
attachments_close(struct capture *capture)
{
	for (struct attachment *next, *one = LIST_FIRST(&capture->attachments);
	     one != NULL; one = next) {
		next = LIST_NEXT(one, link);
		write_queue_flush(&one->out);
		drop(one);
	}
}
