#ifndef TARE_BASE_DESCRIPTORS_H
#define TARE_BASE_DESCRIPTORS_H

#include <stddef.h>

// Closes every descriptor that is not among `kept`, which may hold -1.
void close_all_but(const int *kept, size_t count);

#endif
