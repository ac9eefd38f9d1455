/* The file of every service's memory samples. See atlas-protocol(7). */
#ifndef ATLAS_RUNNER_METRICS_FILE_H
#define ATLAS_RUNNER_METRICS_FILE_H

#include "runner/runner.h"

void metrics_file_save(struct runner *runner);

#endif
