/* Editing a draft together with people. */
#include "tools/engine/engine_rows.h"

#define PARTICIPANT                                                 \
	TEXT("participantId",                                       \
	     "The field self of the reply with which you joined."), \
		REQUIRED
#define ELEMENT TEXT("elementId", "The BPMN element's id."), REQUIRED

static const char *const lock_actions[] = {"acquire", "release", NULL};

static const struct tool tools[] = {
	{
		TOOL("join_session", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/join"),
		.about = "Join the people who are editing a draft live. The "
			 "reply's self is your participantId. Call "
			 "atlas_session_poll often, or you are dropped.",
		ARGS({DRAFT("draftId")},
                     {TEXT("name", "The name that the others see.")}),
	},
	{
		TOOL("session_poll", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/poll"),
		.about = "Get an editing session's participants and locks, and "
			 "the events since your last poll, each only once. It "
			 "also keeps you in the session.",
		ARGS({DRAFT("draftId")}, {PARTICIPANT}),
		/* An event that was left out could never be had again. */
		.route.reply = REPLY_DOCUMENT,
	},
	{
		TOOL("session_lock", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/lock"),
		.about = "Lock an element of a draft before you edit it, or "
			 "release it. Refused if another holds the lock.",
		ARGS({DRAFT("draftId")}, {PARTICIPANT}, {ELEMENT},
                     {TEXT("action", "What to do with the lock."), REQUIRED,
                      .choices = lock_actions}),
	},
	{
		TOOL("session_change", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/change"),
		.about = "Tell the others in an editing session that you "
			 "changed an element. It saves nothing. Use "
			 "atlas_save_draft for that.",
		ARGS({DRAFT("draftId")}, {PARTICIPANT}, {ELEMENT},
                     {TEXT("xml", "The changed XML.")}),
	},
	{
		TOOL("session_presence", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/presence"),
		.about = "Show the others in an editing session which element "
			 "you are looking at.",
		ARGS({DRAFT("draftId")}, {PARTICIPANT},
                     {TEXT("selection", "A BPMN element id. Default: none."),
                      .route.absent = "\"\""}),
	},
	{
		TOOL("leave_session", "collab", WRITE, "POST",
                     "/drafts/{draftId}/session/leave"),
		.about = "Leave an editing session, which releases your locks.",
		ARGS({DRAFT("draftId")}, {PARTICIPANT}),
	},
};

ENGINE_TABLE(collab);
