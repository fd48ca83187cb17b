#include "library/names.h"

#include "library/arena.h"

#include <stddef.h>
#include <string.h>

// The names are also kept in private memory, which fork copies, laid out as in the arena.
struct entry {
    uint64_t next; // with the same hash
    char text[];
};

_Static_assert(offsetof(struct entry, text) == offsetof(struct meter_name, text),
               "one is copied to the other");

enum { CHAINS = 16384, ALIGNMENT = _Alignof(struct entry) };

static char *entries;
static uint32_t used = ALIGNMENT; // id 0 is no name
static uint32_t chains[CHAINS];

bool names_open(struct meter_arena *arena) {
    if (!entries)
        entries = map_sparse(METER_NAMES_SIZE);
    if (entries)
        memcpy(arena->names, entries, used);
    return entries;
}

bool name_is_valid(uint32_t name) {
    return name && name < LOAD(used) && name % ALIGNMENT == 0;
}

static struct entry *entry_of(uint32_t name) {
    return (struct entry *)(entries + name);
}

static uint32_t *chain_of(const char *text, size_t length) {
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 33 + (unsigned char)text[i];
    return &chains[hash % CHAINS];
}

static uint32_t find(uint32_t name, const char *text) {
    while (name && strncmp(entry_of(name)->text, text, METER_NAME_SIZE - 1) != 0)
        name = (uint32_t)entry_of(name)->next;
    return name;
}

static uint32_t store(struct meter_arena *arena, const char *text, size_t length) {
    uint32_t size = (uint32_t)(sizeof(struct entry) + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    for (uint32_t name = LOAD(used); name + size <= METER_NAMES_SIZE;)
        if (SWAP_IF(used, &name, name + size)) {
            memcpy(entry_of(name)->text, text, length);
            memcpy(((struct meter_name *)&arena->names[name])->text, text, length);
            return name;
        }
    arena_fault(arena, FAULT_FULL);
    return 0;
}

uint32_t name_intern(struct meter_arena *arena, const char *text) {
    size_t length = strnlen(text, METER_NAME_SIZE - 1);
    uint32_t *chain = chain_of(text, length);
    uint32_t first = LOAD(*chain), added = 0;
    do {
        uint32_t found = find(first, text);
        if (found)
            return found;
        if (!added)
            added = store(arena, text, length);
        if (!added)
            return 0;
        entry_of(added)->next = first;
    } while (!SWAP_IF(*chain, &first, added));
    return added;
}
