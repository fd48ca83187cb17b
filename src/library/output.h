// The files that the environment asks for.
#ifndef TARE_LIBRARY_OUTPUT_H
#define TARE_LIBRARY_OUTPUT_H

#include <stdbool.h>

// Returns whether it asks for any.
bool output_configure(void);

void output_forked(void);

// TARE_STATS is always obeyed, and TARE_OUTPUT only `with_profile`.
void output_at_exit(bool with_profile);

#endif
