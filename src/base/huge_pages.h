// Huge pages for a file in memory. Linux gives them on request from 6.1 on, whatever its settings.
#ifndef TARE_BASE_HUGE_PAGES_H
#define TARE_BASE_HUGE_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HUGE_PAGE = 2 << 20 };

// A shared mapping at an address where the file's huge pages can be mapped whole, or MAP_FAILED.
void *map_for_huge_pages(int file, uint64_t offset, size_t size);

// Gathers the huge pages that lie within a part of such a mapping. Each must have a page already.
bool gather_huge_pages(void *start, size_t size);

#endif
