// A module's analysis as bytes. It holds only what code_outline does not give, and is read by the
// build of tare that wrote it.
#ifndef TARE_CACHE_ANALYSIS_FILE_H
#define TARE_CACHE_ANALYSIS_FILE_H

#include "code/code.h"

// `identity` is that of the files that it is made from.
bool analysis_write(int file, const struct code *code, uint64_t identity);

// For code that has been outlined. If this fails, it has changed nothing.
bool analysis_read(int file, struct code *code, uint64_t identity);

#endif
