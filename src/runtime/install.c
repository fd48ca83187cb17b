#include "runtime/install.h"

#include "runtime/offers.h"
#include "runtime/patches/rewriting.h"
#include "runtime/requests.h"
#include "runtime/retired_stubs.h"
#include "runtime/shadow/call_sites.h"
#include "runtime/shadow/jump_targets.h"
#include "runtime/tree/index.h"

#include <sys/mman.h>

enum { STEP = 1 << 20, LOWEST = 1 << 24 };

extern char trial_page[] __attribute__((visibility("hidden")));

static bool change_is_allowed; // it was tried during this update of the modules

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
    uintptr_t low = end > (uintptr_t)JUMP_REACH + LOWEST ? end - JUMP_REACH : LOWEST;
    uintptr_t high = module < JUMP_REACH ? JUMP_REACH : module + JUMP_REACH;
    void *block = NULL;
    for (uintptr_t top = module; !block && top >= low + size; top -= STEP)
        block = map_within(top - size, size, low, high);
    for (uintptr_t top = high; !block && top >= end + size; top -= STEP)
        block = map_within(top - size, size, low, high);
    return block;
}

static bool map_file(uintptr_t address, size_t size, uint32_t protection, long file,
                     uint64_t offset) {
    return SYSTEM_CALL(SYS_mmap, address, size, protection, MAP_PRIVATE | MAP_FIXED, file,
                       offset) >= 0;
}

static bool fetch(char *block, const struct module_offer *offer) {
    struct request_slot *slot = request_open();
    if (!slot)
        return false;
    uint32_t offset = 0, size = offer->block_size;
    SYSTEM_CALL(SYS_madvise, block, whole_pages(size), MADV_POPULATE_WRITE);
    slot->number = offer->first_function;
    for (; offset < size; offset += REQUEST_SIZE) {
        slot->offset = offset;
        if (!request_send(slot, REQUEST_READ))
            break;
        memcpy(block + offset, request_data(runtime.arena, slot),
               size - offset < REQUEST_SIZE ? size - offset : REQUEST_SIZE);
    }
    request_close(slot);
    return offset >= size;
}

static void fix_up(struct plan *plan, uintptr_t module, uint32_t first_function) {
    struct block_label label = {(uintptr_t)plan, module, first_function, local_offset(), 0};
    // Reading the page first would cost a second fault.
    plan->links = (struct plan_links){
        (uintptr_t)probe_trampoline, (uintptr_t)syscall_trampoline, (uintptr_t)intercept_trampoline,
        (uintptr_t)entry_trampoline, (uintptr_t)process_nodes,      (uintptr_t)jump_targets,
        (uintptr_t)runtime.blank};
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!block_suits(plan, &label))
        SYSTEM_CALL(SYS_madvise, plan, whole_pages(plan->code.offset + plan->code.count),
                    MADV_POPULATE_WRITE);
    block_fix_up(plan, &label);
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
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++)
        patch_write((uint8_t *)(module + patch->address), patch,
                    (uint32_t)(module - (uintptr_t)plan));
}

static const char *change_code(const struct plan *plan, uintptr_t module) {
    if (rewriting_has_begun(plan, module))
        return "the program has made its code writable";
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

static bool map_exactly(uintptr_t address, size_t size, long file, uint64_t offset) {
    long start = SYSTEM_CALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, offset);
    if (start >= 0 && (uintptr_t)start != address)
        SYSTEM_CALL(SYS_munmap, start, size);
    return (uintptr_t)start == address;
}

// At the distance that the file is ready for, if that place is free.
static struct plan *map_as_offered(const struct plan_mapping *mapping, uintptr_t module, long file,
                                   size_t size, size_t whole_size) {
    uintptr_t start = module - (uintptr_t)(intptr_t)mapping->distance;
    if (file < 0 || !map_exactly(start, size, file, mapping->block_offset))
        return NULL;
    if (map_exactly(start + size, whole_size - size, -1, 0))
        return (struct plan *)start;
    SYSTEM_CALL(SYS_munmap, start, size);
    return NULL;
}

// The block is the plan as far as its patches, then a page for the unwinders. It comes from `file`,
// or else through requests.
static const char *load_block(struct installed *installed, const struct module_offer *offer,
                              uintptr_t module, long file) {
    size_t size = whole_pages(offer->block_size);
    installed->size = size + whole_pages(unwinding_size);
    struct plan *plan = map_as_offered(&offer->mapping, module, file, size, installed->size);
    bool filled = plan;
    if (!plan && !(plan = map_near(module, offer->module_size, installed->size)))
        return "there is no room for its probes";
    if (!filled)
        filled = file < 0 ? fetch((char *)plan, offer)
                          : map_file((uintptr_t)plan, size, PROT_READ | PROT_WRITE, file,
                                     offer->mapping.block_offset);
    if (filled) {
        installed->plan = plan = stubs_reclaim(plan, installed->size, module);
        installed->unwinding = (struct unwinding *)((char *)plan + size);
        fix_up(plan, module, offer->first_function);
        if (protect((uintptr_t)plan, size, PROT_READ | PROT_EXEC))
            return NULL;
    }
    SYSTEM_CALL(SYS_munmap, plan, installed->size);
    return "its probes could not be loaded";
}

// /proc then names the plan's file for these pages, which would mislead a program that looks there.
static bool map_patched_code(const struct plan *plan, const struct plan_mapping *mapping,
                             uintptr_t module, long file) {
    return file >= 0 && mapping->text.size && !mappings_are_read() &&
           (intptr_t)(module - (uintptr_t)plan) == mapping->distance &&
           map_file(module + mapping->text.address, mapping->text.size, PROT_READ | PROT_EXEC, file,
                    mapping->text_offset);
}

static const char *load_and_patch(struct installed *installed, const struct module_offer *offer,
                                  uintptr_t module, long file) {
    const char *refusal = load_block(installed, offer, module, file);
    if (refusal && file >= 0) // a file system or a policy may forbid running code from the file
        refusal = load_block(installed, offer, module, file = -1);
    if (refusal || map_patched_code(installed->plan, &offer->mapping, module, file))
        return refusal;
    if ((refusal = change_code(installed->plan, module)))
        stubs_free(installed->plan, installed->size);
    return refusal;
}

void log_block(const struct plan *plan) {
    struct block_log *log = &runtime.arena->block_log;
    struct block_label label = *label_of(plan);
    label.image = runtime.image;
    log->labels[FETCH_ADD(log->count, 1) % LOGGED_BLOCKS] = label;
}

void install_prepare(void) {
    change_is_allowed = change_is_allowed || may_change_code();
}

static const char *apply(struct installed *installed, const struct module_offer *offer,
                         uintptr_t module) {
    install_prepare();
    if (!change_is_allowed)
        return "this process may not change its code";
    long file = offer_open(offer);
    const char *refusal = load_and_patch(installed, offer, module, file);
    if (file >= 0)
        SYSTEM_CALL(SYS_close, file);
    if (refusal)
        return refusal;
    const struct plan *plan = installed->plan;
    installed->first_function = offer->first_function;
    memcpy(&first_places[offer->first_function], PLAN_TABLE(plan, places),
           plan->places.count * sizeof *first_places);
    if (runtime.image)
        log_block(plan);
    FETCH_ADD(runtime.mapped[0], installed->size);
    unwinding_describe(installed->unwinding, plan, module);
    if (plan->signal_return && !runtime.signal_return) {
        runtime.signal_return = module + plan->signal_return;
        runtime.tid_offset = plan->tid_offset;
    }
    return NULL;
}

bool install(struct installed *installed, const struct link_map *map) {
    const struct module_offer *offer = offer_for(map);
    if (!offer || !offer->first_function)
        return false;
    const char *refusal = apply(installed, offer, map->l_addr + offer->base);
    struct request_slot *slot = refusal ? request_open() : NULL;
    if (slot) {
        slot->number = offer->first_function;
        request_write(slot, refusal);
        request_send(slot, REQUEST_FAILED);
        request_close(slot);
    }
    return !refusal;
}

void install_finish(void) {
    offers_forget();
    change_is_allowed = false;
}

void restore_code(const struct plan *plan, uintptr_t module) {
    if (has_given_way(plan, module))
        return;
    if (open_code(plan, module, true))
        unpatch(plan, module, module, (struct plan_span){0, plan->module_size});
    open_code(plan, module, false);
}

void uninstall(const struct installed *installed) {
    call_sites_forget();
    jump_targets_forget(label_of(installed->plan)->module, installed->plan->module_size);
    unwinding_forget(installed->unwinding);
    stubs_free(installed->plan, installed->size);
}
