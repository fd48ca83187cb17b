#ifndef TARE_BASE_DESCRIPTORS_H
#define TARE_BASE_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>

// Closes every descriptor that is not among `kept`, which may hold -1.
void close_all_but(const int *kept, size_t count);

#define NO_DESCRIPTORS "tare ran out of file descriptors; raise ulimit -n"

// Whether so few are left that work on a file may fail, or may just have failed, for that reason.
bool descriptors_are_short(void);

#endif
