// Asks about a process's mappings one at a time. That is much quicker than reading its whole list,
// but needs Linux 6.11.
#ifndef TARE_PROCESS_MAPPING_QUERY_H
#define TARE_PROCESS_MAPPING_QUERY_H

#include "process/mappings.h"

// A descriptor for the next, to be closed; or -1.
int mapping_query_open(uint32_t pid);

// Fills in only the device and the inode. False if the kernel cannot say.
bool mapping_query(int list, uint64_t address, struct mapping *mapping);

// A hash of where its code lies and of what file that is. 0 if the kernel cannot say.
uint64_t mapping_query_code_hash(uint32_t pid);

#endif
