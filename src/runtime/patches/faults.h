// Crash reporters, and tables of instructions that may fault, expect an address in the program's
// own code. So a handler of faults is reached through an entry of the runtime's, which shows it the
// original of a copied instruction, and leads its return back to the copy.
#ifndef TARE_RUNTIME_PATCHES_FAULTS_H
#define TARE_RUNTIME_PATCHES_FAULTS_H

#include "runtime/runtime.h"

// Comes before the program's rt_sigaction, and may make it. Other handlers are only noted.
void faults_change_action(struct saved *saved);

// For the handlers that are set already. No other thread may be running.
void faults_divert(void);
void faults_restore(void);

#endif
