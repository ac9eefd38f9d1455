#include "atlas/base/alloc.h"
#include "atlas/base/budget.h"
#include "atlas/base/line_reader.h"
#include "atlas/base/loop.h"
#include "atlas/base/write_queue.h"
#include "unit.h"

#include <signal.h>
#include <sys/socket.h>

#define LINE_MAX_BYTES 8

static void
add_expected(struct buf *out, struct span text)
{
	for (struct span line; span_split(&text, '\n', &line);) {
		buf_add(out, line.len > LINE_MAX_BYTES ? SPAN("!") : line);
		buf_putc(out, '\n');
	}
}

static void
add_lines_read(struct buf *out, struct line_reader *reader)
{
	struct span line;

	for (enum line_read read;
	     (read = line_reader_next(reader, &line)) != LINE_READ_NONE;) {
		buf_add(out, read == LINE_READ_TOO_LONG ? SPAN("!") : line);
		buf_putc(out, '\n');
	}
	assert_true(reader->input.len <= LINE_MAX_BYTES);
}

TEST(lines_do_not_depend_on_how_the_bytes_arrive)
{
	unsigned seed = 1;

	for (int round = 0; round < 300; round++) {
		auto_buf struct buf text = {0}, want = {0}, got = {0};
		struct line_reader reader = {.max = LINE_MAX_BYTES};
		int ends[2];

		for (int i = rand_r(&seed) % 100; i > 0; i--)
			buf_putc(&text, "abcdef\n"[rand_r(&seed) % 7]);
		add_expected(&want, buf_span(&text));
		assert_int_equal(pipe(ends), 0);
		for (size_t at = 0, step; at < text.len; at += step) {
			step = 1 + (size_t)rand_r(&seed) % 20;
			step = step < text.len - at ? step : text.len - at;
			assert_int_equal(write(ends[1], text.data + at, step),
			                 step);
			assert_true(line_reader_fill(&reader, ends[0]));
			add_lines_read(&got, &reader);
		}
		close(ends[1]);
		assert_false(line_reader_fill(&reader, ends[0]));
		add_lines_read(&got, &reader);
		assert_string_equal(buf_string(&got), buf_string(&want));
		line_reader_free(&reader);
		close(ends[0]);
	}
}

/* The descriptors block, so a write that is too large would hang the test. */
static void
check_queue(int from, int to)
{
	struct event_base *loop = loop_new_polling();
	auto_buf struct buf want = {0}, got = {0};
	struct write_queue queue;

	write_queue_init(&queue, loop, to, NULL, NULL);
	for (int i = 0; i < 2000; i++) {
		auto_free char *line = xasprintf("%0500d", i);

		write_queue_send(&queue, span_of(line), SPAN("\n"));
		buf_printf(&want, "%s\n", line);
	}
	assert_true(write_queue_len(&queue) > 0);
	while (got.len < want.len) {
		got.len += (size_t)read(from, buf_room(&got, 30000), 30000);
		event_base_loop(loop, EVLOOP_NONBLOCK | EVLOOP_ONCE);
	}
	assert_string_equal(buf_string(&got), buf_string(&want));
	close(from);
	write_queue_send(&queue, SPAN("unheard"));
	assert_true(queue.broken);
	write_queue_free(&queue);
	event_base_free(loop);
	close(to);
}

TEST(a_queue_keeps_order_and_never_blocks)
{
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(pipe(ends), 0);
	check_queue(ends[0], ends[1]);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	check_queue(ends[0], ends[1]);
}

TEST(a_budget_serves_in_order_and_lets_one_overdraw)
{
	struct event_base *loop = loop_new_polling();
	struct budget budget = BUDGET(budget, .limit = 10);
	struct budget_share shares[3];

	for (size_t i = 0; i < ARRAY_LEN(shares); i++)
		shares[i] = (struct budget_share){
			.budget = &budget,
			.wake = evtimer_new(loop, NULL, NULL)};
	assert_true(budget_take(&shares[0], 8));
	assert_false(budget_take(&shares[1], 8));
	assert_false(budget_take(&shares[2], 1));
	budget_set(&shares[0], 0);
	assert_false(budget_take(&shares[2], 1));
	assert_true(budget_take(&shares[1], 8));
	assert_true(budget_take(&shares[2], 1));

	budget.may_overdraw = true;
	assert_true(budget_take(&shares[1], 8));
	assert_false(budget_take(&shares[2], 8));
	assert_true(budget_take(&shares[1], 8));
	budget_set(&shares[1], 0);
	assert_true(budget_take(&shares[2], 20));
	assert_int_equal(budget.used, 21);
	for (size_t i = 0; i < ARRAY_LEN(shares); i++)
		event_free(shares[i].wake);
	event_base_free(loop);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_do_not_depend_on_how_the_bytes_arrive),
		cmocka_unit_test(a_queue_keeps_order_and_never_blocks),
		cmocka_unit_test(
			a_budget_serves_in_order_and_lets_one_overdraw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
