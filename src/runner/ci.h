/* atlas dev --ci: waits for the stack to settle, and gives a verdict. */
#ifndef ATLAS_RUNNER_CI_H
#define ATLAS_RUNNER_CI_H

struct runner;

/* Once the verdict is in, prints it and shuts the runner down. */
void ci_judge(struct runner *runner);

#endif
