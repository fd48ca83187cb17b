// A hash map from a pair of integers to an index. A zeroed map is empty.
#ifndef TARE_BASE_MAP_H
#define TARE_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

// The index that refers to nothing.
#define NONE UINT32_MAX

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

// The key's value, or NONE.
uint32_t map_get(const struct map *map, uint64_t first, uint64_t second);

// Where the key's value is kept, until the next call. A new key's value is NONE.
uint32_t *map_at(struct map *map, uint64_t first, uint64_t second);

// For keys that are strings.
// FNV-1a.
#define HASH_START 0xcbf29ce484222325
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t text_hash(const char *text);

// The row of a VEC that a slot from map_at names. A new key's row starts as the last argument.
#define ROW_AT(slot, vec, ...)                                                                     \
    ({                                                                                             \
        uint32_t *slot_ = (slot);                                                                  \
        if (*slot_ >= (vec).count)                                                                 \
            *slot_ = (uint32_t)VEC_PUSH(vec, __VA_ARGS__);                                         \
        &(vec).items[*slot_];                                                                      \
    })

void map_free(struct map *map);

#endif
