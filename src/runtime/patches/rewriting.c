#include "runtime/patches/rewriting.h"

#include "protocol/displacements.h"
#include "runtime/modules.h"
#include "runtime/requests.h"
#include "runtime/shadow/jump_targets.h"

#include <link.h>
#include <linux/mman.h>

static const uint64_t *known;

void rewriting_set_known(const uint64_t *addresses) {
    known = addresses;
}

bool rewriting_has_begun(const struct plan *plan, uintptr_t module) {
    for (const uint64_t *address = known; address && *address; address++)
        for (const struct plan_segment *segment = plan->segments;
             segment < plan->segments + PLAN_SEGMENTS && segment->span.size; segment++)
            if (!(segment->protection & PROT_WRITE) &&
                *address + PAGE - 1 - module - segment->span.address <
                    segment->span.size + PAGE - 1)
                return true;
    return false;
}

static bool is_in_place(const struct plan *plan, const struct plan_patch *patch, uintptr_t module,
                        uintptr_t copy) {
    uint8_t ours[PATCH_SIZE];
    patch_write(ours, patch, (uint32_t)(module - (uintptr_t)plan));
    return memcmp((const void *)(copy + patch->address), ours, patch->size) == 0;
}

bool has_given_way(const struct plan *plan, uintptr_t module) {
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    enum { ENOUGH = 16 }; // the program may have overwritten some, and a few change nothing
    for (uint32_t i = 0; i < plan->patches.count && i < ENOUGH; i++, patch++)
        if (patch->kind != PATCH_PLAIN && is_in_place(plan, patch, module, module))
            return false;
    return true;
}

void unpatch(const struct plan *plan, uintptr_t module, uintptr_t copy, struct plan_span part) {
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++) {
        bool whole = patch->address - part.address < part.size &&
                     patch->address + patch->size - part.address <= part.size;
        if (whole && !is_in_place(plan, patch, module, copy))
            continue;
        for (uint32_t byte = 0; byte < patch->size; byte++)
            if (patch->address + byte - part.address < part.size)
                ((uint8_t *)copy)[patch->address + byte] = patch->before[byte];
    }
}

// The pages are moved aside, mended and moved back, so that no thread sees half an instruction.
// Meanwhile the kernel fills their place from the file. It moves only one mapping at a time.
static bool exchange(const struct plan *plan, uintptr_t module, struct plan_span pages,
                     uint32_t protection) {
    uintptr_t start = module + pages.address;
    long aside = SYSTEM_CALL(SYS_mremap, start, pages.size, pages.size,
                             MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
    if (aside < 0)
        return false;
    bool writable = SYSTEM_CALL(SYS_mprotect, aside, pages.size, PROT_READ | PROT_WRITE) == 0;
    if (writable)
        unpatch(plan, module, (uintptr_t)aside - pages.address, pages);
    SYSTEM_CALL(SYS_mprotect, aside, pages.size, protection);
    SYSTEM_CALL(SYS_mremap, aside, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    return writable;
}

static bool restore_segment(const struct plan *plan, uintptr_t module,
                            const struct plan_segment *segment) {
    uint32_t end = (segment->span.address + segment->span.size + PAGE - 1) / PAGE * PAGE;
    for (uint32_t at = segment->span.address / PAGE * PAGE, pages; at < end; at += pages * PAGE) {
        pages = (end - at) / PAGE;
        while (!exchange(plan, module, (struct plan_span){at, pages * PAGE}, segment->protection))
            if (!(pages /= 2))
                return false;
    }
    return true;
}

static void tell_recorder(uintptr_t module, const char *cause) {
    uint32_t offset;
    struct request_slot *slot = request_open();
    if (!slot)
        return;
    slot->number = modules_locate(module, &offset);
    request_write(slot, cause);
    request_send(slot, REQUEST_FAILED);
    request_close(slot);
}

// The recording cannot do without the probes in libc and the loader.
static void make_way_in(uintptr_t address, uintptr_t start, uintptr_t end) {
    uintptr_t module;
    const struct plan *plan = modules_plan_at(address, &module);
    if (!plan || !plan->patches.count || plan->signal_return || plan->tid_offset ||
        module == runtime.loader->r_ldbase)
        return;
    const struct plan_patch *first = PLAN_TABLE(plan, patches),
                            *last = first + plan->patches.count - 1;
    if (end <= module + first->address || start >= module + last->address + last->size ||
        has_given_way(plan, module))
        return;
    bool restored = true;
    for (const struct plan_segment *segment = plan->segments;
         segment < plan->segments + PLAN_SEGMENTS && segment->span.size; segment++)
        restored &= restore_segment(plan, module, segment);
    jump_targets_retire(module, plan->module_size);
    tell_recorder(module, restored
                              ? "the program made its code writable, so from then on its "
                                "calls are not counted, and may be missing from paths"
                              : "the program made its code writable, and not all could be taken "
                                "out, which needs Linux 5.13; use --exclude");
}

static uintptr_t end_of_range(const struct saved *saved) {
    return (saved->argument[0] + saved->argument[1] + PAGE - 1) / PAGE * PAGE;
}

// The runtime reads the calls before return addresses, so code stays readable.
void rewriting_before_mprotect(struct saved *saved) {
    uintptr_t start = saved->argument[0], end = end_of_range(saved);
    if (saved->argument[2] & PROT_WRITE && start < end) {
        make_way_in(start, start, end);
        make_way_in(end - 1, start, end);
    } else if (saved->argument[2] == PROT_EXEC && (modules_hold(start) || modules_hold(end - 1))) {
        saved->performed = true;
        saved->number =
            (uint64_t)SYSTEM_CALL(SYS_mprotect, start, saved->argument[1], PROT_READ | PROT_EXEC);
    }
}

struct pages {
    uintptr_t start, end;
};

// The pages of a module's patches that lie in a range. `end` is 0 where there are none.
static struct pages patched_pages(uintptr_t start, uintptr_t end) {
    uintptr_t module;
    const struct plan *plan = modules_plan_at(start, &module) ?: modules_plan_at(end - 1, &module);
    if (!plan || !plan->patches.count)
        return (struct pages){0};
    const struct plan_patch *first = PLAN_TABLE(plan, patches),
                            *last = first + plan->patches.count - 1;
    uintptr_t low = (module + first->address) / PAGE * PAGE,
              high = (module + last->address + last->size + PAGE - 1) / PAGE * PAGE;
    if (end <= low || start >= high || has_given_way(plan, module))
        return (struct pages){0};
    return (struct pages){low > start ? low : start, high < end ? high : end};
}

// A program may drop pages of its code to save memory. They would come back without their patches,
// so they are kept, and only the rest of the range is dropped.
void rewriting_before_madvise(struct saved *saved) {
    uintptr_t start = saved->argument[0], end = end_of_range(saved);
    if ((int)saved->argument[2] != MADV_DONTNEED || start % PAGE || start >= end)
        return;
    struct pages kept = patched_pages(start, end);
    if (!kept.end)
        return;
    saved->performed = true;
    saved->number =
        (uint64_t)(SYSTEM_CALL(SYS_madvise, start, kept.start - start, MADV_DONTNEED)
                       ?: SYSTEM_CALL(SYS_madvise, kept.end, end - kept.end, MADV_DONTNEED));
}
