#include "runtime/locks/tables.h"

#include "runtime/locks/locks.h"
#include "runtime/modules.h"

struct lock_tables *lock_figures;
struct lock_indexes *lock_indexes;

void locks_begin(void) {
    lock_figures = lock_tables(runtime.arena, &runtime.settings);
    lock_indexes = map_table(sizeof *lock_indexes);
}

void locks_end(void) {
    if (lock_indexes)
        SYSTEM_CALL(SYS_munmap, lock_indexes, sizeof *lock_indexes);
    lock_figures = NULL;
    lock_indexes = NULL;
}

static uint32_t new_state(uintptr_t address) {
    if (LOAD(lock_indexes->state_count) >= MOST_STATES)
        return 0;
    uint32_t number = FETCH_ADD(lock_indexes->state_count, 1) + 1;
    if (number >= MOST_STATES)
        return 0;
    lock_indexes->states[number].address = address;
    return number;
}

struct lock_state *lock_state_search(uintptr_t address, bool added) {
    for (uint32_t i = lock_hash(address), fresh = 0; lock_indexes; i++) {
        uint32_t *slot = &lock_indexes->states_by_address[i % (2 * MOST_STATES)];
        if (!LOAD(*slot)) {
            if (!added || !(fresh = fresh ?: new_state(address)))
                break;
            COMPARE_AND_SWAP(*slot, 0, fresh);
        }
        if (lock_indexes->states[LOAD(*slot)].address == address)
            return &lock_indexes->states[LOAD(*slot)];
    }
    return NULL;
}

uint32_t lock_state_number(const struct lock_state *state) {
    return state ? (uint32_t)(state - lock_indexes->states) : 0;
}

struct lock_state *lock_state_numbered(uint32_t number) {
    return number && number < MOST_STATES ? &lock_indexes->states[number] : NULL;
}

static uint32_t new_site(uint32_t node, uint64_t name, enum lock_kind kind) {
    struct lock_tables *tables = lock_figures;
    uint32_t number =
        site_claim(&tables->site_pool, tables->site_owners, LOCK_SITES, &tables->full);
    if (!number)
        return 0;
    struct lock_site *site = &tables->sites[number];
    site->name = (struct lock_name){(uint32_t)(name >> 32), (uint32_t)name};
    site->kind = kind;
    site->node = node;
    do
        site->next = LOAD(tables->newest_site_of_node[node]);
    while (!COMPARE_AND_SWAP(tables->newest_site_of_node[node], site->next, number));
    return number;
}

static uint32_t find_site(uint32_t node, uint64_t name, enum lock_kind kind) {
    for (uint32_t i = lock_hash(name + ((uint64_t)lock_hash(node) << 24)), fresh = 0; lock_indexes;
         i++) {
        uint32_t *slot = &lock_indexes->sites[i % (2 * LOCK_SITES)], number = LOAD(*slot);
        if (is_site_for(number, node, name))
            return number;
        if (number)
            continue;
        fresh = fresh ?: new_site(node, name, kind);
        if (!fresh || COMPARE_AND_SWAP(*slot, 0, fresh))
            return fresh;
    }
    return 0;
}

// Returns whether this call gave the lock its name.
static bool name_lock(struct lock_state *state, uint32_t node) {
    struct lock_name name = {0};
    name.module = modules_locate(state->address, &name.place);
    if (!name.module)
        name.place = node;
    return COMPARE_AND_SWAP(state->name, 0, packed_name(name));
}

uint32_t lock_site_search(uint32_t node, struct lock_state *state, enum lock_kind kind) {
    struct lock_process *process = &lock_figures->processes[runtime.process];
    uint32_t site = 0;
    if (node) {
        bool first = state && !LOAD(state->name) && name_lock(state, node);
        site = find_site(node, state ? LOAD(state->name) ?: node : node, kind);
        if (first)
            SOLE_ADD(lock_figures->sites[site].new_locks, 1);
    }
    if (!site)
        FETCH_ADD(process->without_site, 1);
    else if (!state)
        FETCH_ADD(process->without_state, 1);
    return site;
}
