#include "runtime/intercepts.h"

#include "runtime/heap/heap.h"
#include "runtime/locks/locks.h"
#include "runtime/shadow/region.h"
#include "runtime/timing.h"

#include <sys/mman.h>

void intercepts_begin(void) {
    if (runtime.settings.heap)
        heap_begin();
    if (runtime.settings.locks)
        locks_begin();
}

void intercepts_end(void) {
    heap_end();
    locks_end();
}

void *map_table(size_t size) {
    void *table = map_private(size);
    if (table) {
        SYSTEM_CALL(SYS_madvise, table, size, MADV_WIPEONFORK);
        SYSTEM_CALL(SYS_madvise, table, size, MADV_NOHUGEPAGE);
    }
    return table;
}

uint32_t site_claim(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t *full) {
    if (LOAD(*full))
        return 0;
    uint32_t site = pool_claim(pool, owners, size, runtime.process);
    if (!site)
        STORE(*full, true);
    return site;
}

void intercept_leave(const struct intercept *call) {
    uintptr_t sp = (uintptr_t)(call + 1);
    if (local.generation != runtime.generation || !local.region)
        return;
    enum inside outer = runtime_enter();
    timing_stop_below(sp + sizeof sp);
    if (slot_of(sp)->node)
        move_to(node_at(*slot_of(sp)));
    runtime_leave(outer);
}

bool on_intercept(struct intercept *call) {
    if (call->kind == CALL_LIBC_FREE)
        return on_libc_free(call);
    if (call->kind == CALL_MALLOC)
        return on_malloc(call);
    return call->kind < FIRST_LOCK_CALL ? on_heap_call(call) : on_lock_call(call);
}
