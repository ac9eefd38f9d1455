/*
 * Turns what a process writes to one stream into the lines of a log.
 *
 * LF or CRLF ends a line, and a lone CR discards the text before it. Escape
 * sequences and control characters other than tab are dropped, invalid UTF-8
 * becomes U+FFFD, a line is cut at ASSEMBLE_LINE_MAX, and secrets are masked.
 * Where the chunks end makes no difference, except to how much of the first
 * line is hidden when a secret is wrapped.
 *
 * What a program draws again and again, by moving the cursor or on the
 * alternate screen, is logged when its words change and when it has settled.
 *
 * Each function appends whole lines to out: prefix (which may be empty), text
 * and LF. So out can go to the file as it is.
 */
#ifndef ATLAS_LOGGER_ASSEMBLE_H
#define ATLAS_LOGGER_ASSEMBLE_H

#include "atlas/base/buf.h"
#include "atlas/log/mask_by_value.h"

#define ASSEMBLE_LINE_MAX 16384
#define ASSEMBLE_CUT_MARK " … [truncated]"
#define ASSEMBLE_IDLE_MS 150
#define ASSEMBLE_SETTLE_MS 1500

struct assembler;

/* secrets may be NULL, and must outlive the assembler. */
struct assembler *assembler_new(const struct secret_set *secrets);
void assembler_free(struct assembler *assembler);

/* The old set need no longer exist. */
void assembler_set_secrets(struct assembler *assembler,
                           const struct secret_set *secrets);

/* The size of the terminal, if the stream is one. */
void assembler_set_size(struct assembler *assembler, int rows, int columns);

/* What a terminal would have answered to the queries so far; to be emptied. */
struct buf *assembler_replies(struct assembler *assembler);

void assemble_chunk(struct assembler *assembler, struct span chunk,
                    struct span prefix, struct buf *out);

/* Whether text waits for one of the next two calls. */
bool assemble_waiting(const struct assembler *assembler);

/* Whether a display is being redrawn, so that there may never be a pause. */
bool assemble_redrawing(const struct assembler *assembler);

/* Appends what draws the alternate screen, unmasked. False if that is not in
 * use. */
bool assemble_paint(const struct assembler *assembler, struct buf *out);

/* Whether the cursor stands after text on its line, as it does at a prompt. */
bool assemble_at_prompt(const struct assembler *assembler);

/*
 * The stream has been quiet for ASSEMBLE_IDLE_MS: gives the unfinished line,
 * short of an end that looks like the start of a secret.
 */
void assemble_idle(struct assembler *assembler, struct span prefix,
                   struct buf *out);

/* After ASSEMBLE_SETTLE_MS: also gives what only a spinner or a counter
 * changed. */
void assemble_settle(struct assembler *assembler, struct span prefix,
                     struct buf *out);

/* The stream has closed: gives all that is left, and starts afresh. */
void assemble_end(struct assembler *assembler, struct span prefix,
                  struct buf *out);

#endif
