#include "base/map.h"

#include "base/vec.h"

#include <stdbool.h>
#include <string.h>

struct map_slot {
    uint64_t first, second;
    uint32_t value;
    bool used;
};

static struct map_slot *find(const struct map *map, uint64_t first, uint64_t second) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = first * golden;
    hash = (hash ^ hash >> 32 ^ second) * golden;
    for (size_t at = (hash ^ hash >> 29) * golden >> 32;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->used || (slot->first == first && slot->second == second))
            return slot;
    }
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = zeroed(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *find(map, old.slots[i].first, old.slots[i].second) = old.slots[i];
    free(old.slots);
}

uint32_t map_get(const struct map *map, uint64_t first, uint64_t second) {
    const struct map_slot *slot = map->count ? find(map, first, second) : NULL;
    return slot && slot->used ? slot->value : NONE;
}

uint32_t *map_at(struct map *map, uint64_t first, uint64_t second) {
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    struct map_slot *slot = find(map, first, second);
    if (!slot->used) {
        *slot = (struct map_slot){first, second, NONE, true};
        map->count++;
    }
    return &slot->value;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (const uint8_t *byte = bytes; size--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3;
    return hash;
}

uint64_t text_hash(const char *text) {
    return hash_bytes(HASH_START, text, strlen(text));
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
