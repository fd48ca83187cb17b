#include "runtime/retired_stubs.h"

#include "protocol/offers.h"
#include "runtime/modules.h"

#include <linux/mman.h>

static struct retired {
    uintptr_t block, module;
    size_t size;
    uint64_t entrances; // a hash
} retired[MOST_MODULES];
static size_t retired_count;
static bool keeping;

void stubs_keep_entrances(bool keep) {
    keeping = keep;
}

// Where in its block a patch leads, or 0.
static uint32_t entrance_of(const struct plan_patch *patch) {
    uint32_t distance;
    if (patch->kind == PATCH_PLAIN)
        return 0;
    memcpy(&distance, patch->after + patch->size - sizeof distance, sizeof distance);
    return patch->address + patch->size + distance;
}

static uint64_t hash_of_entrances(const struct plan *plan) {
    const uint64_t prime = 0x100000001b3;
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    uint64_t hash = 0;
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++)
        hash = ((hash ^ patch->address) * prime ^ entrance_of(patch)) * prime;
    return hash;
}

static void write_entrances(uint8_t *code, const struct plan *plan, uintptr_t module) {
    enum { JUMP_OPCODE = 0xe9 };
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++) {
        uint32_t entrance = entrance_of(patch);
        const struct plan_origin *origin = origin_at(plan, entrance);
        if (!origin)
            continue;
        uint32_t distance =
            (uint32_t)(module + origin->address - ((uintptr_t)plan + entrance + PATCH_SIZE));
        code[entrance] = JUMP_OPCODE;
        memcpy(code + entrance + 1, &distance, sizeof distance);
    }
}

static bool retire(struct plan *plan, size_t size) {
    struct retired entry = {(uintptr_t)plan, label_of(plan)->module, size, hash_of_entrances(plan)};
    long code =
        SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code < 0)
        return false;
    write_entrances((uint8_t *)code, plan, entry.module);
    if (SYSTEM_CALL(SYS_mprotect, code, size, PROT_READ | PROT_EXEC) != 0 ||
        SYSTEM_CALL(SYS_mremap, code, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, plan) < 0) {
        SYSTEM_CALL(SYS_munmap, code, size);
        return false;
    }
    if (retired_count < MOST_MODULES)
        retired[retired_count++] = entry;
    return true;
}

void stubs_free(struct plan *plan, size_t size) {
    if (!keeping || !retire(plan, size))
        SYSTEM_CALL(SYS_munmap, plan, size);
}

struct plan *stubs_reclaim(struct plan *plan, size_t size, uintptr_t module) {
    for (struct retired *each = retired; keeping && each < retired + retired_count; each++) {
        if (each->module != module || each->size != size ||
            each->entrances != hash_of_entrances(plan) ||
            SYSTEM_CALL(SYS_mprotect, each->block, size, PROT_READ | PROT_WRITE) != 0)
            continue;
        struct plan *moved = memcpy((void *)each->block, plan, size);
        SYSTEM_CALL(SYS_munmap, plan, size);
        *each = retired[--retired_count];
        return moved;
    }
    return plan;
}
