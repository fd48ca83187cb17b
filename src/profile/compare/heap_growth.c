#include "profile/compare/heap_growth.h"

#include "base/compare.h"

#include <string.h>

static int fastest_first(const void *left, const void *right) {
    const struct growing_path *a = left, *b = right;
    return COMPARE_KEYS((b->bytes, a->node), (a->bytes, b->node));
}

// Nodes move between snapshots, so a path is remembered by a hash of its symbols.
static uint64_t *path_keys(const struct analysis *analysis) {
    uint64_t *keys = zeroed(analysis->tree.nodes.count, sizeof *keys);
    keys[0] = HASH_START;
    for (size_t i = 1; i < analysis->tree.nodes.count; i++) {
        const struct tree_node *node = &analysis->tree.nodes.items[i];
        const char *symbol = analysis_name(analysis, node->function, false);
        keys[i] = hash_bytes(keys[node->parent], symbol, strlen(symbol) + 1);
    }
    return keys;
}

void heap_growth_advance(struct heap_growth *growth, const struct analysis *analysis) {
    struct heap_growth next = {0};
    if (profile_has_metric(analysis->profile, METRIC_LEAKED)) {
        uint64_t *keys = path_keys(analysis);
        for (uint32_t i = 0; i < analysis->tree.nodes.count; i++) {
            uint64_t live = node_cost(&analysis->tree.nodes.items[i]).self[METRIC_LEAKED];
            if (!live)
                continue;
            uint32_t twin = 0; // functions may share a symbol
            while (map_get(&next.index, keys[i], twin) != NONE)
                twin++;
            *map_at(&next.index, keys[i], twin) = (uint32_t)VEC_PUSH(next.live, live);
            uint32_t row = map_get(&growth->index, keys[i], twin);
            uint64_t before = row == NONE ? 0 : growth->live.items[row];
            if (live > before)
                VEC_PUSH(next.paths, (struct growing_path){i, live - before});
        }
        free(keys);
    }
    VEC_SORT(next.paths, fastest_first);
    heap_growth_free(growth);
    *growth = next;
}

void heap_growth_free(struct heap_growth *growth) {
    VEC_FREE(growth->paths);
    VEC_FREE(growth->live);
    map_free(&growth->index);
}
