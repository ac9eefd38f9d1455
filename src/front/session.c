#include "front/session.h"
#include "atlas/base/utf8.h"
#include "front/request.h"

/* Only to bound what is kept; the control worker cuts it shorter. */
#define INFO_TEXT_MAX 256

static const char *const revision_names[] = {
	[REVISION_2024_11_05] = "2024-11-05",
	[REVISION_2025_03_26] = "2025-03-26",
	[REVISION_2025_06_18] = "2025-06-18",
	[REVISION_2025_11_25] = "2025-11-25",
	[REVISION_2026_07_28] = "2026-07-28",
};

const char *
revision_name(enum revision revision)
{
	return revision_names[revision];
}

bool
revision_parse(struct span name, enum revision *revision)
{
	for (size_t i = 0; i < ARRAY_LEN(revision_names); i++) {
		if (span_is(name, revision_names[i])) {
			*revision = (enum revision)i;
			return true;
		}
	}
	return false;
}

static json_t *
short_text(const json_t *info, const char *key)
{
	const char *text = json_get_string(info, key);

	return text != NULL ? json_from_bytes(
				      utf8_prefix(span_of(text), INFO_TEXT_MAX))
	                    : NULL;
}

void
peer_describe(struct peer *peer, const json_t *capabilities, const json_t *info)
{
	const json_t *elicitation =
		json_object_get(capabilities, "elicitation");

	peer->can_elicit = peer->revision >= REVISION_2025_06_18 &&
	                   json_is_object(elicitation) &&
	                   (json_object_size(elicitation) == 0 ||
	                    json_object_get(elicitation, "form") != NULL);
	peer->has_roots =
		json_is_object(json_object_get(capabilities, "roots"));
	json_decref(peer->info);
	peer->info = json_pack("{s:o*, s:o*}", "name", short_text(info, "name"),
	                       "version", short_text(info, "version"));
}

void
peer_add_thread(struct peer *peer, const json_t *meta)
{
	json_t *thread = short_text(meta, "threadId");

	if (thread == NULL)
		return;

	json_t *info = json_pack("{so}", "threadId", thread);

	json_object_update_new(info, peer->info);
	peer->info = info;
}

void
session_init(struct session *session, const struct server *server,
             const struct transport *transport, enum revision revision)
{
	*session = (struct session){.server = server,
	                            .transport = transport,
	                            .peer.revision = revision};
	TAILQ_INIT(&session->requests);
}

void
session_end_input(struct session *session)
{
	session->input_ended = true;
	for (struct request *next, *request = TAILQ_FIRST(&session->requests);
	     request != NULL; request = next) {
		next = TAILQ_NEXT(request, entry);
		if (request->on_input_end != NULL)
			request->on_input_end(request);
	}
}

void
session_close(struct session *session)
{
	while (!TAILQ_EMPTY(&session->requests))
		request_end(TAILQ_FIRST(&session->requests));
	json_decref(steal(&session->peer.info));
}
