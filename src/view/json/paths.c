#include "view/json/paths.h"

#include "view/json/values.h"

void json_set_path(json_t *row, const struct analysis *analysis, uint32_t node) {
    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint32_t *path = tree_path(&analysis->tree, node);
    json_t *names = json_array();
    for (size_t i = 0; i < nodes[node].depth; i++)
        json_array_append_new(names,
                              json_text(analysis_name(analysis, nodes[path[i]].function, true)));
    json_object_set_new(row, "path", names);
    free(path);
}
