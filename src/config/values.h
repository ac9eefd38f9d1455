/* The forms that single values of atlas.yaml take. Errors quote none. */
#ifndef ATLAS_CONFIG_VALUES_H
#define ATLAS_CONFIG_VALUES_H

#include "atlas/base/error.h"

#include <stdint.h>

/* What value_size() reads, for the schema. */
#define VALUE_SIZE_PATTERN "^[0-9]+(\\.[0-9]+)? ?([KkMmGg][Ii]?)?[Bb]?$"

bool value_bool(const char *text, bool *value);

/* Bytes, from "512M" or "1.5 GB". False for zero too. */
bool value_size(const char *text, uint64_t *bytes);

bool value_check_url(const char *text, struct error *err);
bool value_check_url_or_path(const char *text, struct error *err);
bool value_check_signal(const char *text, struct error *err);
bool value_check_host(const char *text, struct error *err);
bool value_check_character(const char *text, struct error *err);

#endif
