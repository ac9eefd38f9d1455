/* The keys of atlas.yaml: one table for loading, merging and the schema. */
#ifndef ATLAS_CONFIG_FIELDS_H
#define ATLAS_CONFIG_FIELDS_H

#include "atlas/base/error.h"
#include "config/config_report.h"

/* Keys at the top that start so are the user's, to hold anchors. */
#define FIELD_EXTENSION "x-"

/* Each says what the member in the model is. */
enum field_type {
	FIELD_TEXT,          /* const char * */
	FIELD_REGEX,         /* const char *, for ready_log_compile() */
	FIELD_BOOL,          /* bool */
	FIELD_CHOICE,        /* enum choice */
	FIELD_PORT,          /* uint16_t */
	FIELD_SERVICE_PORT,  /* the same; "auto" sets the service's auto_port */
	FIELD_NUMBER,        /* uint32_t */
	FIELD_SIZE,          /* uint64_t */
	FIELD_WORD,          /* an enum that indexes words */
	FIELD_TEXTS,         /* struct text_list */
	FIELD_TEXT_OR_TEXTS, /* the same, with at least one */
	FIELD_VARIABLES,     /* struct variable_list */
	FIELD_DEPENDENCIES,  /* struct dependency_list */
	FIELD_RULE,          /* struct agent_rule */
	FIELD_RECORD,        /* a pointer to the struct that record describes */
	FIELD_SERVICES, /* these three: an array and count in struct config */
	FIELD_ACTIONS,
	FIELD_PROFILES,
	FIELD_HINT,    /* const char *, if the value is text; any will do */
	FIELD_IGNORED, /* none: the key is another tool's */
};

/* What the key does in atlas.local.yaml. */
enum field_override {
	OVERRIDE_REFUSED,
	OVERRIDE_REPLACES,
	OVERRIDE_MERGES,
};

struct field {
	const char *name; /* NULL ends a table */
	const char *help;
	size_t offset;
	enum field_type type;
	enum field_override override;
	const char *fallback; /* the default, as it would be written */
	bool required;
	bool live; /* a reload can change it without a restart */
	/* Only a person's reload changes it. At the top, it is a pointer. */
	bool guarded;
	bool implied;      /* a record that is absent has its defaults */
	bool keeps_empty;  /* "" is a value, not the lack of one */
	uint32_t min, max; /* of a number, or min of a size; max 0 for any */
	uint32_t zero_means;
	const char *const *words; /* up to NULL; "" cannot be written */
	const struct record *record;
	bool (*check)(const char *text, struct error *err);
};

/* Begins a field: its key, its type, and the member of a struct that has it. */
#define FIELD(model, key, of_type, member)      \
	.name = (key), .type = FIELD_##of_type, \
	.offset = offsetof(model, member)

struct record {
	const struct field *fields;
	size_t size;
	bool extensible; /* takes FIELD_EXTENSION keys */
	bool switchable; /* true or false stands for its first field */
};

extern const struct record config_record;
extern const struct record sandbox_record;
extern const struct record service_record;
extern const struct record action_record;
extern const char *const condition_words[];
extern const char *const verdict_words[];

/*
 * The field for a key, or NULL, having reported it at place unless it is an
 * extension. The place then loses its key if that could be a secret.
 */
const struct field *field_find(const struct record *record, struct place *place,
                               struct report *report);

#endif
