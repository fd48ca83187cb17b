#ifndef TARE_RUNTIME_CALLS_ARGUMENTS_H
#define TARE_RUNTIME_CALLS_ARGUMENTS_H

#include "protocol/calls.h"
#include "runtime/runtime.h"

void arguments_copy(struct argument_block *block, const struct saved *saved);

// Before the program enters a sandbox, which may punish the system call that copies strings.
void arguments_stop_copying(void);

#endif
