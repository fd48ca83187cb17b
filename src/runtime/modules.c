#include "runtime/modules.h"

#include "runtime/install.h"
#include "runtime/patches/faults.h"
#include "runtime/signal_frames.h"

#include <link.h>

// Other threads read this table while it changes, so it holds copies and never points into a plan.
struct entry {
    const struct link_map *map; // NULL for a free entry
    uintptr_t start, end;       // both 0 where the module has no stubs
    struct plan_span code, plt;
    struct installed installed;
    uint32_t seen;
};

static struct entry entries[MOST_MODULES];
static uint32_t entry_count, updates;
static bool updating, restored;

static struct entry *entry_for(const struct link_map *map, uint32_t guess) {
    for (uint32_t i = 0; i < entry_count; i++)
        if (entries[(guess + i) % entry_count].map == map)
            return &entries[(guess + i) % entry_count];
    return NULL;
}

static void add(const struct link_map *map, bool is_program, bool in_first_list) {
    struct entry *entry = entry_for(NULL, 0);
    if (!entry && entry_count == MOST_MODULES) {
        FETCH_ADD(runtime.arena->lost_events, 1);
        return;
    }
    if (!entry)
        entry = &entries[FETCH_ADD(entry_count, 1)];
    *entry = (struct entry){.map = map, .seen = updates};
    if (map->l_ld == _DYNAMIC || (!is_program && !*map->l_name))
        return;
    if (!install(&entry->installed, map))
        return;
    const struct plan *plan = entry->installed.plan;
    entry->code = plan->segments[0].span;
    entry->plt = plan->plt;
    entry->start = map->l_addr + plan->base;
    STORE(entry->end, entry->start + plan->module_size);
    if (in_first_list)
        signal_frames_divert(plan, entry->start);
}

static void forget(struct entry *entry) {
    if (entry->end) {
        STORE(entry->end, 0);
        uninstall(&entry->installed);
    }
    entry->map = NULL;
}

// Each dlmopen namespace has a list of its own.
static const struct r_debug *next_list(const struct r_debug *list) {
    const struct r_debug_extended *extended = (const struct r_debug_extended *)list;
    return list->r_version >= 2 && extended->r_next ? &extended->r_next->base : NULL;
}

bool modules_are_settled(void) {
    for (const struct r_debug *list = runtime.loader; list; list = next_list(list))
        if (list->r_state != RT_CONSISTENT)
            return false;
    return !updating;
}

void modules_update(void) {
    if (LOAD(restored) || (updates && !modules_are_settled()))
        return;
    STORE(updating, true);
    updates++;
    uint32_t position = 0;
    for (const struct r_debug *list = runtime.loader; list; list = next_list(list)) {
        for (const struct link_map *map = list->r_map; map; map = map->l_next) {
            struct entry *entry = entry_for(map, position++);
            if (entry)
                entry->seen = updates;
            else if (list == runtime.loader || map->l_addr != runtime.loader->r_ldbase)
                add(map, map == runtime.loader->r_map, list == runtime.loader);
        }
    }
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->map && entry->seen != updates)
            forget(entry);
    install_finish();
    STORE(updating, false);
}

void modules_log(void) {
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->end)
            log_block(entry->installed.plan);
}

bool modules_are_patched(void) {
    return updates && !restored;
}

// The loader's lists are followed, since an entry may be for a module that has just been unmapped.
bool modules_restore(void) {
    if (!modules_are_patched())
        return true;
    if (!modules_are_settled() || !may_change_code())
        return false;
    uint32_t position = 0;
    for (const struct r_debug *list = runtime.loader; list; list = next_list(list)) {
        for (const struct link_map *map = list->r_map; map; map = map->l_next) {
            const struct entry *entry = entry_for(map, position++);
            if (!entry || !entry->end)
                continue;
            restore_code(entry->installed.plan, entry->start);
            signal_frames_restore(entry->start);
        }
    }
    faults_restore();
    return restored = true;
}

void modules_forget(void) {
    while (entry_count)
        forget(&entries[--entry_count]);
    updates = 0;
    restored = false;
}

static const struct entry *entry_at(uintptr_t address) {
    for (const struct entry *entry = entries; entry < entries + LOAD(entry_count); entry++)
        if (address < LOAD(entry->end) && address >= entry->start)
            return entry;
    return NULL;
}

static bool span_holds(const struct entry *entry, struct plan_span span, uintptr_t address) {
    return address - entry->start - span.address < span.size;
}

bool modules_hold(uintptr_t address) {
    return entry_at(address);
}

bool modules_hold_code(uintptr_t address) {
    const struct entry *entry = entry_at(address);
    return entry && span_holds(entry, entry->code, address);
}

bool modules_hold_plt(uintptr_t address) {
    const struct entry *entry = entry_at(address);
    return entry && span_holds(entry, entry->plt, address);
}

static const struct entry *entry_with_stub(uintptr_t address) {
    for (const struct entry *entry = entries; entry < entries + LOAD(entry_count); entry++)
        if (LOAD(entry->end) && address - (uintptr_t)entry->installed.plan < entry->installed.size)
            return entry;
    return NULL;
}

const struct plan *modules_plan_at(uintptr_t address, uintptr_t *module) {
    const struct entry *entry = entry_at(address);
    if (!entry && !(entry = entry_with_stub(address)))
        return NULL;
    *module = entry->start;
    return entry->installed.plan;
}

uint32_t modules_locate(uintptr_t address, uint32_t *offset) {
    const struct entry *entry = entry_at(address);
    if (!entry)
        return 0;
    *offset = (uint32_t)(address - entry->start);
    return entry->installed.first_function;
}

// Exchanges the address of an instruction for that of its copy, or the reverse.
static bool move(const struct entry *entry, uintptr_t *address, bool inwards) {
    const struct plan *plan = entry->installed.plan;
    const struct plan_origin *origin = PLAN_TABLE(plan, origins);
    for (uint32_t i = 0; i < plan->origins.count; i++, origin++) {
        uintptr_t original = entry->start + origin->address,
                  copy = (uintptr_t)plan + origin->offset;
        if (origin->resumes && *address == (inwards ? original : copy)) {
            *address = inwards ? copy : original;
            return true;
        }
    }
    return false;
}

void modules_move_in(uintptr_t *address) {
    const struct entry *entry = entry_at(*address);
    if (entry)
        move(entry, address, true);
}

bool modules_move_out(uintptr_t *address) {
    const struct entry *entry = entry_with_stub(*address);
    return !entry || move(entry, address, false);
}
