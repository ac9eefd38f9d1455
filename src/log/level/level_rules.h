/*
 * The ways in which level_of() judges a line. Whatever makes one of them say
 * warn or error must hold one of the level_needles().
 */
#ifndef ATLAS_LOG_LEVEL_RULES_H
#define ATLAS_LOG_LEVEL_RULES_H

#include "atlas/log/level.h"

/* The level that a word names, as the value of a "level" key. */
enum level level_named(struct span word);

/* The level that a logger wrote ahead of the message. */
enum level level_declared(struct span text);

/* The level of a JSON object, which may be cut short. */
enum level level_of_json(struct span text);

/* The level that the words of a message suggest. */
enum level level_guessed(struct span text);

#endif
