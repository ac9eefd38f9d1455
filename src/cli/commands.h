/* The commands of atlas. */
#ifndef ATLAS_CLI_COMMANDS_H
#define ATLAS_CLI_COMMANDS_H

#include "atlas/project/project.h"
#include "cli/command.h"

extern const struct command cmd_check;
extern const struct command cmd_allow;
extern const struct command cmd_config;
extern const struct command cmd_dev;
extern const struct command cmd_doctor;
extern const struct command cmd_down;
extern const struct command cmd_errors;
extern const struct command cmd_history;
extern const struct command cmd_hook;
extern const struct command cmd_init;
extern const struct command cmd_logs;
extern const struct command cmd_mcp;
extern const struct command cmd_reload;
extern const struct command cmd_restart;
extern const struct command cmd_run;
extern const struct command cmd_attach;
extern const struct command cmd_sandbox;
extern const struct command cmd_setup;
extern const struct command cmd_start;
extern const struct command cmd_status;
extern const struct command cmd_stop;

/* atlas dev --status. Returns the exit status. */
int dev_status_print(const struct project *project);

/* If wider rights wait for approval, asks for it, or says so. */
void allow_offer(const struct project *project);

#endif
