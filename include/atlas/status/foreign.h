/*
 * Another make of runner, or atlas 0.1.0, says some things only in words. They
 * are interpreted here and nowhere else.
 */
#ifndef ATLAS_STATUS_FOREIGN_H
#define ATLAS_STATUS_FOREIGN_H

#include "atlas/base/json.h"

/* Gives a refusal that has only its text the kind and fields that it implies.
 */
void foreign_refusal(struct error *err);

#endif
