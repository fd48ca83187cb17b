#include "runtime/install.h"

#include "runtime/requests.h"

#include <sys/mman.h>

enum {
    REACH = 0x7ff00000, // of a jump, and short of where AddressSanitizer's shadow begins
    STEP = 1 << 20,
    LOWEST = 1 << 24,
};

extern char trial_page[] __attribute__((visibility("hidden")));

static size_t whole_pages(size_t size) {
    return (size + PAGE - 1) / PAGE * PAGE;
}

static bool protect(uintptr_t address, size_t size, uint32_t protection) {
    uintptr_t start = address / PAGE * PAGE;
    return SYSTEM_CALL(SYS_mprotect, start, address + size - start, protection) == 0;
}

// A policy may let code be written and then refuse to run it, so the first try is not the
// program's.
bool may_change_code(void) {
    if (!protect((uintptr_t)trial_page, PAGE, PROT_READ | PROT_WRITE))
        return false;
    STORE(*trial_page, 0);
    return protect((uintptr_t)trial_page, PAGE, PROT_READ | PROT_EXEC);
}

static void *map_within(uintptr_t hint, size_t size, uintptr_t low, uintptr_t high) {
    long address = SYSTEM_CALL(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0)
        return NULL;
    if ((uintptr_t)address >= low && (uintptr_t)address + size <= high)
        return (void *)address;
    SYSTEM_CALL(SYS_munmap, address, size);
    return NULL;
}

// Below the module if there is room. Above it is the heap, so there the farthest place is best.
static void *map_near(uintptr_t module, size_t module_size, size_t size) {
    uintptr_t end = module + module_size;
    uintptr_t low = end > (uintptr_t)REACH + LOWEST ? end - REACH : LOWEST;
    uintptr_t high = module < REACH ? REACH : module + REACH;
    void *block = NULL;
    for (uintptr_t top = module; !block && top >= low + size; top -= STEP)
        block = map_within(top - size, size, low, high);
    for (uintptr_t top = high; !block && top >= end + size; top -= STEP)
        block = map_within(top - size, size, low, high);
    return block;
}

static bool fetch(struct request_slot *slot, char *block, uint32_t size) {
    SYSTEM_CALL(SYS_madvise, block, whole_pages(size), MADV_POPULATE_WRITE);
    for (uint32_t offset = 0; offset < size; offset += REQUEST_SIZE) {
        slot->offset = offset;
        if (offset && !request_send(slot, REQUEST_READ))
            return false;
        memcpy(block + offset, request_data(runtime.arena, slot),
               size - offset < REQUEST_SIZE ? size - offset : REQUEST_SIZE);
    }
    return true;
}

static void add_to_field(void *field, uint32_t amount) {
    uint32_t value;
    __builtin_memcpy(&value, field, sizeof value);
    value += amount;
    __builtin_memcpy(field, &value, sizeof value);
}

static void fix_up(struct plan *plan, uintptr_t module, uint32_t first_function) {
    const uint32_t amounts[FIXUP_KINDS] = {
        [FIXUP_MODULE] = (uint32_t)(module - (uintptr_t)plan),
        [FIXUP_FUNCTION] = first_function,
        [FIXUP_SLOT] = first_function * (uint32_t)sizeof(uint32_t),
        [FIXUP_LOCAL] = (uint32_t)((char *)&local - (char *)__builtin_thread_pointer()),
    };
    const uint32_t *fixups = PLAN_TABLE(plan, fixups);
    for (uint32_t i = 0; i < plan->fixups.count; i++)
        add_to_field((char *)plan + fixups[i] / FIXUP_KINDS, amounts[fixups[i] % FIXUP_KINDS]);
    *(struct block_label *)(plan + 1) =
        (struct block_label){(uintptr_t)plan, module, first_function, runtime.image};
    void (*entry_gate)(void) = runtime.settings.ticks ? ticking_entry_gate : sampled_entry_gate;
    plan->links = (struct plan_links){(uintptr_t)process_nodes, (uintptr_t)probe_gate,
                                      (uintptr_t)entry_gate, (uintptr_t)syscall_gate};
}

static bool matches(const struct plan *plan, uintptr_t module) {
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++)
        if (memcmp((const void *)(module + patch->address), patch->before, patch->size))
            return false;
    return true;
}

// Code is never writable and executable at once.
static bool open_code(const struct plan *plan, uintptr_t module, bool writable) {
    bool done = true;
    for (const struct plan_segment *segment = plan->segments;
         segment < plan->segments + PLAN_SEGMENTS && segment->span.size; segment++)
        done &= protect(module + segment->span.address, segment->span.size,
                        writable ? PROT_READ | PROT_WRITE : segment->protection);
    return done;
}

// One call copies a run of pages for much less than a fault on each.
static void copy_pages(const struct plan *plan, uintptr_t module) {
    const struct plan_patch *patches = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count;) {
        uint32_t first = patches[i].address / PAGE, last = first;
        for (; i < plan->patches.count && patches[i].address / PAGE <= last + 1; i++)
            last = patches[i].address / PAGE;
        SYSTEM_CALL(SYS_madvise, module + (uintptr_t)first * PAGE,
                    (size_t)(last + 1 - first) * PAGE, MADV_POPULATE_WRITE);
    }
}

static void patch_code(const struct plan *plan, uintptr_t module) {
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++) {
        uint8_t *code = (uint8_t *)(module + patch->address);
        for (uint8_t byte = 0; byte < patch->size; byte++)
            code[byte] = patch->after[byte];
        if (patch->kind != PATCH_PLAIN)
            add_to_field(code + patch->size - sizeof(uint32_t),
                         (uint32_t)((uintptr_t)plan - module));
    }
}

static const char *change_code(const struct plan *plan, uintptr_t module) {
    const char *refusal = "its code cannot be changed";
    if (open_code(plan, module, true)) {
        copy_pages(plan, module);
        refusal = matches(plan, module) ? NULL : "its code in memory differs from its file";
    }
    if (!refusal)
        patch_code(plan, module);
    open_code(plan, module, false);
    return refusal;
}

// The block is the plan as far as its patches, then a page for the unwinders.
static const char *apply(struct installed *installed, struct request_slot *slot, uintptr_t bias) {
    const struct plan *header = (const struct plan *)request_data(runtime.arena, slot);
    uintptr_t module = bias + header->base;
    uint32_t size = header->functions.offset;
    if (!may_change_code())
        return "this process may not change its code";
    installed->size = whole_pages(size) + whole_pages(unwinding_size);
    struct plan *plan = installed->plan = map_near(module, header->module_size, installed->size);
    if (!plan)
        return "there is no room for its probes";
    installed->unwinding = (struct unwinding *)((char *)plan + whole_pages(size));

    const char *refusal = "its probes could not be loaded";
    if (fetch(slot, (char *)plan, size)) {
        fix_up(plan, module, slot->number);
        if (protect((uintptr_t)plan, size, PROT_READ | PROT_EXEC))
            refusal = change_code(plan, module);
    }
    if (refusal) {
        SYSTEM_CALL(SYS_munmap, plan, installed->size);
        return refusal;
    }
    FETCH_ADD(runtime.mapped[0], installed->size);
    unwinding_describe(installed->unwinding, plan, module);
    if (plan->signal_return && !runtime.signal_return) {
        runtime.signal_return = module + plan->signal_return;
        runtime.signal_unwinding = unwinding_signal_header(runtime.signal_return);
        runtime.tid_offset = plan->tid_offset;
    }
    return NULL;
}

bool install(struct installed *installed, const struct link_map *map) {
    struct request_slot *slot = request_open();
    if (!slot)
        return false;
    request_write(slot, map->l_name); // empty for the program
    slot->address = (uintptr_t)map->l_ld;
    uint32_t first_function = slot->number = (uint32_t)request_send(slot, REQUEST_MODULE);
    installed->first_function = first_function;
    const char *refusal = first_function ? apply(installed, slot, map->l_addr) : NULL;
    if (refusal) {
        request_write(slot, refusal);
        request_send(slot, REQUEST_FAILED);
    }
    request_close(slot);
    return first_function && !refusal;
}

void restore_code(const struct plan *plan, uintptr_t module) {
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    if (open_code(plan, module, true))
        for (uint32_t i = 0; i < plan->patches.count; i++, patch++)
            for (uint8_t byte = 0; byte < patch->size; byte++)
                ((uint8_t *)module)[patch->address + byte] = patch->before[byte];
    open_code(plan, module, false);
}

void uninstall(const struct installed *installed) {
    unwinding_forget(installed->unwinding);
    SYSTEM_CALL(SYS_munmap, installed->plan, installed->size);
}

void install_finish(void) {
}
