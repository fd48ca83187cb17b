// Code that a process maps from a plan's file.
#ifndef TARE_PROCESS_SHARED_CODE_H
#define TARE_PROCESS_SHARED_CODE_H

#include "process/mappings.h"

// Lists such code as if the process had copied it: a block of stubs as anonymous memory, and
// patched pages as those of their module's file.
void unmask_shared_code(mappings_t *mappings);

// Whether these whole pages are still their file's own, with no breakpoint or other change in them.
bool pages_are_unchanged(uint32_t pid, uint64_t start, uint64_t size);

#endif
