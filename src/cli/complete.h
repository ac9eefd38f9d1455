/*
 * "atlas __complete WORD...", which the scripts in contrib/completions call.
 * It works from the command descriptors, so it cannot fall out of step.
 */
#ifndef ATLAS_CLI_COMPLETE_H
#define ATLAS_CLI_COMPLETE_H

#include "cli/command.h"

/*
 * words are what was typed after "atlas", unquoted and NULL-terminated; the
 * last is the one to complete. Prints a line "files", "directories" or
 * "words", and then a candidate a line, perhaps with a tab and a description.
 * The shell picks those that match. After "--flag=" they are bare values.
 */
int complete(const struct command *const *commands, size_t count, char **words);

#endif
