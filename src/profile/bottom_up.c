#include "profile/bottom_up.h"

#include <string.h>

// One node's cost on its way up to the root.
struct climber {
    uint32_t origin, at; // in the tree
    uint32_t place;      // in the turned tree
};

struct tree tree_bottom_up(const struct tree *tree, enum metric metric, double least,
                           size_t depth) {
    const struct tree_node *nodes = tree->nodes.items;
    struct tree turned = tree_start();
    VEC(struct climber) climbers = {0};
    for (uint32_t i = 1; i < tree->nodes.count; i++)
        VEC_PUSH(climbers, (struct climber){i, i, 0});
    for (size_t level = 0; level < depth && climbers.count; level++) {
        VEC_EACH (climber, climbers) {
            const struct cost own = node_cost(&nodes[climber->origin]);
            struct cost added = {.calls = own.calls, .uncounted = own.uncounted};
            memcpy(added.total, own.self, sizeof added.total);
            climber->place = tree_child(&turned, climber->place, nodes[climber->at].function);
            climber->at = nodes[climber->at].parent;
            turned.nodes.items[climber->place].recorded = true;
            tree_add_cost(&turned, climber->place, &added);
        }
        size_t kept = 0;
        VEC_EACH (climber, climbers)
            if (climber->at &&
                (double)node_cost(&turned.nodes.items[climber->place]).total[metric] >= least)
                climbers.items[kept++] = *climber;
        climbers.count = kept;
    }
    VEC_FREE(climbers);
    free(tree_finish(&turned));
    return turned;
}
