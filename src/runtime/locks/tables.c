#include "runtime/locks/tables.h"

#include "runtime/locks/locks.h"
#include "runtime/modules.h"

enum { STATE_BITS = 20, MOST_STATES = 1 << STATE_BITS };

// Each index is at most half full, so a search ends.
struct indexes {
    _Alignas(64) uint32_t state_count;
    _Alignas(64) uint32_t states_by_address[2 * MOST_STATES];
    uint32_t sites[2 * LOCK_SITES];
    struct lock_state states[MOST_STATES];
};

struct lock_tables *lock_figures;
static struct indexes *indexes;

void locks_begin(void) {
    lock_figures = lock_tables(runtime.arena, &runtime.settings);
    indexes = map_table(sizeof *indexes);
}

void locks_end(void) {
    if (indexes)
        SYSTEM_CALL(SYS_munmap, indexes, sizeof *indexes);
    lock_figures = NULL;
    indexes = NULL;
}

static inline uint32_t hash_of(uint64_t key) {
    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> 40);
}

static uint32_t new_state(uintptr_t address) {
    if (LOAD(indexes->state_count) >= MOST_STATES)
        return 0;
    uint32_t number = FETCH_ADD(indexes->state_count, 1) + 1;
    if (number >= MOST_STATES)
        return 0;
    indexes->states[number].address = address;
    return number;
}

struct lock_state *lock_state_at(uintptr_t address, bool added) {
    for (uint32_t i = hash_of(address), fresh = 0; indexes; i++) {
        uint32_t *slot = &indexes->states_by_address[i % (2 * MOST_STATES)];
        if (!LOAD(*slot)) {
            if (!added || !(fresh = fresh ?: new_state(address)))
                break;
            COMPARE_AND_SWAP(*slot, 0, fresh);
        }
        if (indexes->states[LOAD(*slot)].address == address)
            return &indexes->states[LOAD(*slot)];
    }
    return NULL;
}

uint32_t lock_state_number(const struct lock_state *state) {
    return state ? (uint32_t)(state - indexes->states) : 0;
}

struct lock_state *lock_state_numbered(uint32_t number) {
    return number && number < MOST_STATES ? &indexes->states[number] : NULL;
}

static inline uint64_t packed(struct lock_name name) {
    return (uint64_t)name.module << 32 | name.place;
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

static inline bool is_site_for(uint32_t number, uint32_t node, uint64_t name) {
    const struct lock_site *site = &lock_figures->sites[number];
    return number && site->node == node && packed(site->name) == name;
}

// Most calls are always on locks of one name, which is then their node's newest site.
static uint32_t find_site(uint32_t node, uint64_t name, enum lock_kind kind) {
    uint32_t newest = LOAD(lock_figures->newest_site_of_node[node]) % LOCK_SITES;
    if (is_site_for(newest, node, name))
        return newest;
    for (uint32_t i = hash_of(name + ((uint64_t)hash_of(node) << 24)), fresh = 0; indexes; i++) {
        uint32_t *slot = &indexes->sites[i % (2 * LOCK_SITES)], number = LOAD(*slot);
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
    return COMPARE_AND_SWAP(state->name, 0, packed(name));
}

uint32_t lock_site_for(const struct intercept *call, struct lock_state *state,
                       enum lock_kind kind) {
    struct lock_process *process = &lock_figures->processes[runtime.process];
    uint32_t node = number_of(call->node), site = 0;
    if (has_node(call)) {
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
