/* The names of a project's files. */
#ifndef ATLAS_PROJECT_NAMES_H
#define ATLAS_PROJECT_NAMES_H

#include "atlas/base/span.h"

#define NAME_CONFIG "atlas.yaml"
#define NAME_LOCAL_CONFIG "atlas.local.yaml"
#define NAME_LOGS ".logs"

/* In the environment of all that a runner starts; the value names the root. */
#define ORPHANS_MARK "ATLAS_KEPT_BY"

/* Inside NAME_LOGS. */
#define NAME_STATUS ".tui-status.json"
#define NAME_METRICS ".tui-metrics.json"
#define NAME_SETUP "setup.json"
#define NAME_PORTS "ports.json"
#define NAME_INFERRED "inferred.yaml" /* what ran without a NAME_CONFIG */
#define NAME_INFRA "infra.json"
#define NAME_COMPOSE_OVERRIDE "compose.override.yaml"
#define NAME_SOCKET "atlas.sock"
#define NAME_LOCK ".tui.lock"
#define NAME_CHECK ".check"
#define NAME_PIDS ".pids"
#define NAME_SESSION ".session.json"
#define NAME_HISTORY "history"

/* Inside NAME_HISTORY/STEM: this, and RUN.PART with each of three suffixes. */
#define NAME_JOURNAL "journal"
#define SUFFIX_TIMES ".times"
#define SUFFIX_INDEX ".index"

/* A log is STEM.log, and before its last rotation STEM.prev.log. */
#define SUFFIX_LOG ".log"
#define SUFFIX_PREVIOUS ".prev.log"
#define STEM_AUDIT "atlas-audit"
#define STEM_RUNNER "runner"
#define STEM_SETUP "setup"
#define STEM_TUNNEL "tunnel"

/* Whether a name can be a log's stem: one path component, of sane length. */
bool names_valid_stem(const char *name);

/* "api.log" or "api.prev.log" for "api". The caller frees it. */
char *names_log(const char *stem, bool previous);

/* An action goes by this and its label where a service could be named. */
#define NAME_ACTION_PREFIX "action:"

/* "action-run-checks" for "Run checks". The caller frees it. */
char *names_action_stem(const char *label);

#endif
