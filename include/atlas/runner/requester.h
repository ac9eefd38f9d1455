/*
 * The process that makes one atlas_request. The runner starts it, and hands it
 * the connection of whoever asked. It confines itself before it reads a byte of
 * the service's reply, and answers in the runner's place:
 *
 *	{"ok":true,"data":{"service":"api","since_us":N,"status":200,
 *	                   "failed":false,"text":"HTTP 200 OK..."}}
 *
 * So the values that it masks reach no process of atlas mcp.
 */
#ifndef ATLAS_RUNNER_REQUESTER_H
#define ATLAS_RUNNER_REQUESTER_H

#define REQUESTER_NAME "atlas-request"

/* Its settings are a JSON object, then "NAME=value" strings; NULs end each. */
void requester_main(void);

#endif
