#include "log/level/trace_signature.h"
#include "atlas/log/log_file.h"
#include "atlas/log/mask_by_shape.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"
#include "log/level/signature.h"

static uint64_t
add_line(uint64_t signature, struct span window, size_t offset, bool origin)
{
	auto_buf struct buf scratch = {0};
	struct span rest = span_skip(window, offset);
	struct span line = mask_line_in(window, log_take_line(&rest), &scratch);
	struct span text = line_parse(line).text;

	/* A frame names its function; a diagnostic has only its line to go by.
	 */
	if (origin && !frame_is_code(frame_untag(text)) &&
	    !frame_is_go_file(frame_untag(text)))
		signature += span_hash(place_in(text).line);
	return signature_add(signature, text);
}

/*
 * A head such as "Traceback" says little, so the cause counts too. So does the
 * place: the same words from two functions are two faults.
 */
uint64_t
trace_signature(struct span window, const struct trace *trace)
{
	uint64_t signature =
		add_line(1, window, trace->head, trace->origin == 0);

	if (trace->cause != trace->head)
		signature = add_line(signature, window, trace->cause, false);
	if (trace->origin > 0)
		signature = add_line(signature, window,
		                     trace->head + trace->origin, true);
	return signature;
}
