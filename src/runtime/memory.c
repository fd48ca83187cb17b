#include "runtime/runtime.h"

#include "base/huge_pages.h"

#include <errno.h>
#include <sys/mman.h>

uint32_t pool_claim(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t owner) {
    uint32_t start = LOAD(pool->hint);
    for (uint32_t i = 0; i < size; i++) {
        uint32_t entry = (start + i) % size;
        if (entry == 0 || LOAD(owners[entry]) || !COMPARE_AND_SWAP(owners[entry], 0, owner))
            continue;
        COMPARE_AND_SWAP(pool->hint, start, entry + 1);
        for (uint32_t used; (used = LOAD(pool->used)) <= entry;)
            COMPARE_AND_SWAP(pool->used, used, entry + 1);
        return entry;
    }
    return 0;
}

// The kernel reads the mask before it refuses the request, and takes address 0 for no mask.
bool is_readable(uintptr_t address) {
    enum { NO_SUCH_REQUEST = -1 };
    return address >= PAGE &&
           (LOAD(runtime.sandboxed) || SYSTEM_CALL(SYS_rt_sigprocmask, NO_SUCH_REQUEST, address,
                                                   NULL, sizeof(uint64_t)) != -EFAULT);
}

static void *map(size_t size, int flags, long file, uint64_t offset) {
    uintptr_t alignment = flags & MAP_SHARED && !offset ? HUGE_PAGE : PAGE; // for the arena
    // Stubs need the room near the libraries.
    uintptr_t hint =
        ((uintptr_t)_DYNAMIC - (8ULL << 30) - (runtime.mapped[0] + size) / 16 * 17) & -alignment;
    long address = SYSTEM_CALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE,
                               file, offset);
    if (address < 0)
        return NULL;
    SYSTEM_CALL(SYS_madvise, address, size, MADV_DONTDUMP);
    FETCH_ADD(runtime.mapped[0], size);
    FETCH_ADD(runtime.mapped[1], flags & MAP_PRIVATE ? size : 0);
    return (void *)address;
}

void *map_private(size_t size) {
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *map_shared(long file, size_t size, uint64_t offset) {
    return map(size, MAP_SHARED, file, offset);
}
