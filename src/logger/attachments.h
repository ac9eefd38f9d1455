/*
 * The connections of atlas attach. Each is sent one program's output, masked:
 * as it was written if that is for a full terminal, and else as clean lines.
 */
#ifndef ATLAS_LOGGER_ATTACHMENTS_H
#define ATLAS_LOGGER_ATTACHMENTS_H

#include "logger/capture.h"

/* Takes the connection, and sends it the log's last lines. */
void attachments_add(struct capture *capture, int fd);

/* The first is for bytes from a full terminal, the second for any lines. */
void attachments_offer_bytes(struct capture *capture, struct span bytes);
void attachments_offer_lines(struct capture *capture, struct span lines);

/* Closes the connections, which tells them that the program has ended. */
void attachments_close(struct capture *capture);

#endif
