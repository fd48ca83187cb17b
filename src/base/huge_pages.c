#include "base/huge_pages.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

void *map_for_huge_pages(int file, uint64_t offset, size_t size) {
    size = roundup(size, (size_t)getpagesize());
    char *room = mmap(NULL, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return room;
    size_t before = (offset - (uintptr_t)room) % HUGE_PAGE;
    munmap(room, before);
    munmap(room + before + size, HUGE_PAGE - before);
    void *start = mmap(room + before, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED | MAP_NORESERVE, file, (off_t)offset);
    if (start == MAP_FAILED)
        munmap(room + before, size);
    return start;
}

bool gather_huge_pages(void *start, size_t size) {
    enum { COLLAPSE = 25 }; // MADV_COLLAPSE, which older headers lack
    return madvise(start, size, COLLAPSE) == 0;
}
