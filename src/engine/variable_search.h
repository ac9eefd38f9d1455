/*
 * The search of engine 0.3, done here. That engine cannot search one
 * definition, and the matches in others may fill all of its answer.
 */
#ifndef ATLAS_ENGINE_VARIABLE_SEARCH_H
#define ATLAS_ENGINE_VARIABLE_SEARCH_H

#include "atlas/base/buf.h"

/*
 * Appends the array of those instances that match the query, each with only
 * the variables that do. False if an instance does not list its variables.
 */
bool variable_search(struct span instances, struct span query, struct buf *out);

#endif
