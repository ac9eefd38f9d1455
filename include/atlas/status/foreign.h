/*
 * Another make of runner, or atlas 0.1.0, says some things only in words. They
 * are interpreted here and nowhere else.
 */
#ifndef ATLAS_STATUS_FOREIGN_H
#define ATLAS_STATUS_FOREIGN_H

#include "atlas/status/service_status.h"

/* Gives a refusal that has only its text the kind and fields that it implies.
 */
void foreign_refusal(struct error *err);

/* The phase of a row that names none. Adds the keys that its note implies. */
enum phase foreign_phase(enum status_kind kind, json_t *row);

#endif
