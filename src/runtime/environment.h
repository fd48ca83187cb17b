// The two variables that bring the runtime into a program, and that the program never sees.
#ifndef TARE_RUNTIME_ENVIRONMENT_H
#define TARE_RUNTIME_ENVIRONMENT_H

#include "runtime/runtime.h"

// Takes them off the end of the process's first environment, and keeps the arena's path.
bool environment_hide(char **environment);

// Makes an execve or execveat with them added, if the new program can be recorded.
bool environment_exec(struct saved *saved);

// This process's id as the recorder sees it, from inside another pid namespace too.
uint32_t visible_pid(void);

#endif
