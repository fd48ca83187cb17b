#include "profile/analysis.h"

#include "base/arithmetic.h"
#include "names/names.h"
#include "profile/callers.h"
#include "profile/labels.h"
#include "profile/overhead.h"

#include <string.h>
#include <sys/param.h>

// The tree's node for the function that really called. Where that caller was reached in only one
// way, its whole path is known; otherwise it stands directly under the parent.
static uint32_t place_of_caller(struct analysis *analysis, const struct node *node,
                                uint32_t calling_node) {
    uint32_t place = analysis->parts[calling_node].node;
    bool stands_in = calling_node == node->parent && has_other_caller(analysis->profile, node) &&
                     !analysis->functions[node->caller].hidden;
    return stands_in ? tree_child(&analysis->tree, place, node->caller) : place;
}

static void place_nodes(struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    struct part *parts = analysis->parts;
    for (size_t i = 0; i < profile->nodes.count; i++)
        parts[i] = (struct part){.thread = NONE, .node = NONE};
    for (uint32_t i = 0; i < profile->threads.count; i++)
        if (profile->threads.items[i].root != NONE)
            parts[profile->threads.items[i].root] = (struct part){.thread = i, .node = 0};

    uint32_t *callers = calling_nodes(profile);
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (node->parent == NONE || parts[node->parent].node == NONE)
            continue;
        uint32_t caller = place_of_caller(analysis, node, callers[i]);
        parts[i].thread = parts[node->parent].thread;
        parts[i].hidden = node->function != NONE && analysis->functions[node->function].hidden;
        parts[i].node =
            parts[i].hidden ? caller : tree_child(&analysis->tree, caller, node->function);
    }
    free(callers);
}

void cost_add_part(struct cost *sum, const struct part *part) {
    const uint64_t dense[FIRST_SPARSE_METRIC] = {[METRIC_TIME] = part->self_ns,
                                                 [METRIC_CPU] = part->self_cpu_ns,
                                                 [METRIC_CALLS] = part->calls,
                                                 [METRIC_SAMPLES] = part->samples,
                                                 [METRIC_WAITING] =
                                                     part->self_ns - part->self_cpu_ns};
    sum->uncounted |= part->uncounted;
    for (size_t metric = 0; metric < FIRST_SPARSE_METRIC; metric++) {
        sum->self[metric] += dense[metric];
        sum->total[metric] += dense[metric];
    }
    for (size_t i = 0; part->sparse && i < SPARSE_METRICS; i++) {
        sum->self[FIRST_SPARSE_METRIC + i] += part->sparse[i];
        sum->total[FIRST_SPARSE_METRIC + i] += part->sparse[i];
    }
}

static void add_figure(struct part *part, const struct figure *figure) {
    if (!part->sparse)
        part->sparse = zeroed(SPARSE_METRICS, sizeof *part->sparse);
    part->sparse[figure->metric - FIRST_SPARSE_METRIC] += figure->value;
}

static void charge_nodes(struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    bool elapsed = clock_includes_waiting(profile->clock);
    uint64_t *net = net_self_ns(profile);
    VEC_EACH (figure, profile->figures)
        add_figure(&analysis->parts[figure->node], figure);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        struct part *part = &analysis->parts[i];
        if (part->node == NONE)
            continue;
        uint64_t waiting = elapsed ? ticks_to_ns(profile, node->waiting) : 0;
        if (node->function != NONE && !part->hidden) {
            part->calls = profile->uncounted ? 0 : node->calls;
            part->uncounted = node->flags & NODE_UNCOUNTED;
            analysis->partly_uncounted |=
                profile->functions.items[node->function].flags & FUNCTION_UNCOUNTED;
        }
        part->self_ns = net[i];
        part->self_cpu_ns = excess(net[i], waiting);
        part->samples = node->samples;
        const struct cost cost = part_cost(part);
        tree_add_cost(&analysis->tree, part->node, &cost);
        struct tree_node *sum = &analysis->tree.nodes.items[part->node];
        sum->flags |= part->hidden ? node->flags & NODE_CUT : node->flags;
        sum->recorded |= !part->hidden;
        uint64_t measured = ticks_to_ns(profile, node->self);
        analysis->overhead_ns += measured - MIN(measured, net[i]);
    }
    free(net);
}

// Only real stacks show the time of code without probes; otherwise it passes for its caller's.
static void measure_coverage(struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    bool known = has_real_stacks(profile) && !profile->uncounted && !analysis->filter.inlined;
    bool *cut = zeroed(profile->nodes.count, sizeof *cut);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        uint64_t ns = analysis->parts[i].self_cpu_ns;
        cut[i] = node->flags & NODE_CALLERS_UNKNOWN || (node->parent != NONE && cut[node->parent]);
        analysis->callers_unknown_cpu_ns += cut[i] ? ns : 0;
        analysis->coverage.cpu_ns += known ? ns : 0;
        if (known && node->function != NONE && !(node->flags & NODE_UNCOUNTED))
            analysis->coverage.counted_cpu_ns += ns;
    }
    free(cut);
}

static void move_parts(struct analysis *analysis, uint32_t *place) {
    for (size_t i = 0; i < analysis->profile->nodes.count; i++)
        if (analysis->parts[i].node != NONE)
            analysis->parts[i].node = place[analysis->parts[i].node];
    free(place);
}

// For each node of the tree, whether it is a focused function or is called under one.
static bool *nodes_in_focus(const struct analysis *analysis, struct patterns focus) {
    bool *focused = functions_matching(analysis->profile, focus);
    bool *inside = zeroed(analysis->tree.nodes.count, sizeof *inside);
    inside[0] = !focus.count;
    for (size_t i = 1; i < analysis->tree.nodes.count; i++) {
        const struct tree_node *node = &analysis->tree.nodes.items[i];
        inside[i] = inside[node->parent] || (node->function != NONE && focused[node->function]);
    }
    free(focused);
    return inside;
}

static void sum_functions_and_edges(struct analysis *analysis, const bool *inside) {
    const struct tree *tree = &analysis->tree;
    uint32_t *function_ends = zeroed(analysis->profile->functions.count, sizeof *function_ends);
    VEC(uint32_t) edge_ends = {0};
    struct map edge_index = {0};
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        if (inside[i])
            tree_add_once(&analysis->all, tree, i, &(uint32_t){UINT32_MAX});
        if (!inside[i] || node->function == NONE)
            continue;
        tree_add_once(&analysis->functions[node->function].cost, tree, i,
                      &function_ends[node->function]);

        if (!node->recorded)
            continue;
        uint32_t caller = tree->nodes.items[node->parent].function;
        uint32_t *edge = map_at(&edge_index, caller, node->function);
        if (*edge == NONE) {
            *edge = (uint32_t)VEC_PUSH(analysis->edges,
                                       (struct edge){.caller = caller, .callee = node->function});
            VEC_PUSH(edge_ends, 0);
        }
        tree_add_once(&analysis->edges.items[*edge].cost, tree, i, &edge_ends.items[*edge]);
    }
    memcpy(analysis->all.total, analysis->all.self, sizeof analysis->all.total);
    map_free(&edge_index);
    VEC_FREE(edge_ends);
    free(function_ends);
}

static void link_edges(struct analysis *analysis) {
    struct function_figures *functions = analysis->functions;
    for (size_t i = 0; i < analysis->profile->functions.count; i++)
        functions[i].callers = functions[i].callees = NONE;
    for (uint32_t i = 0; i < analysis->edges.count; i++) {
        struct edge *edge = &analysis->edges.items[i];
        edge->next_caller = functions[edge->callee].callers;
        functions[edge->callee].callers = i;
        if (edge->caller != NONE) {
            edge->next_callee = functions[edge->caller].callees;
            functions[edge->caller].callees = i;
        }
    }
}

static void list_functions(struct analysis *analysis, struct patterns modules) {
    const struct profile *profile = analysis->profile;
    char **names = function_names(profile);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        struct function_figures *function = &analysis->functions[i];
        const struct module *module = &profile->modules.items[profile->functions.items[i].module];
        function->symbol = function_symbol(profile, i);
        function->name = names[i];
        function->listed =
            !figures_are_zero(function->cost.total) && patterns_match_module(modules, module);
        if (function_is_unnamed(profile, i))
            analysis->unnamed_cpu_ns += function->cost.self_cpu_ns;
    }
    free(names);
}

static void prune(struct analysis *analysis, const bool *inside) {
    bool *shown = zeroed(analysis->tree.nodes.count, sizeof *shown);
    for (size_t i = 1; i < analysis->tree.nodes.count; i++) {
        uint32_t function = analysis->tree.nodes.items[i].function;
        shown[i] = inside[i] && function != NONE && analysis->functions[function].listed;
    }
    move_parts(analysis, tree_keep(&analysis->tree, shown));
    struct cost all = {0};
    cost_add_total(&all, &analysis->all);
    tree_add_cost(&analysis->tree, 0, &all);
    free(shown);
}

static void mark_hidden(struct analysis *analysis) {
    bool *hidden = functions_hidden(analysis->profile, analysis->filter.hidden);
    for (size_t i = 0; i < analysis->profile->functions.count; i++)
        analysis->functions[i].hidden = hidden[i];
    free(hidden);
}

void analysis_build(struct analysis *analysis, const struct profile *profile,
                    const struct filter *filter) {
    struct filter chosen = filter ? *filter : (struct filter){0};
    *analysis = (struct analysis){
        .profile = profile,
        .filter = chosen,
        .tree = tree_start(),
        .functions = zeroed(profile->functions.count, sizeof *analysis->functions),
        .parts = zeroed_densely(profile->nodes.count, sizeof *analysis->parts),
    };
    VEC_EACH (module, profile->modules) {
        analysis->coverage.functions += module->functions;
        analysis->coverage.probed += module->probed;
    }
    VEC_RESERVE(analysis->tree.nodes, profile->nodes.count);
    mark_hidden(analysis);
    place_nodes(analysis);
    charge_nodes(analysis);
    measure_coverage(analysis);
    tree_sum_totals(&analysis->tree);
    move_parts(analysis, tree_finish(&analysis->tree));

    bool *inside = nodes_in_focus(analysis, chosen.focus);
    sum_functions_and_edges(analysis, inside);
    link_edges(analysis);
    list_functions(analysis, chosen.modules);
    if (chosen.focus.count || chosen.modules.count)
        prune(analysis, inside);
    free(inside);
}

bool node_calls_known(const struct analysis *analysis, const struct tree_node *node) {
    const struct cost cost = node_cost(node);
    return node->recorded && node->function != NONE &&
           cost_calls_known(analysis, &cost, node->function);
}

bool cost_calls_known(const struct analysis *analysis, const struct cost *cost, uint32_t function) {
    return calls_are_known(analysis, cost->calls, function) && (cost->calls || !cost->uncounted);
}

bool calls_are_known(const struct analysis *analysis, uint64_t calls, uint32_t function) {
    const struct profile *profile = analysis->profile;
    bool sampled = function == NONE ? analysis->partly_uncounted
                                    : profile->functions.items[function].flags & FUNCTION_UNCOUNTED;
    return !profile->uncounted && (calls || !sampled);
}

const char *analysis_name(const struct analysis *analysis, uint32_t function, bool demangled) {
    if (function == NONE)
        return "[truncated]";
    return demangled ? analysis->functions[function].name : analysis->functions[function].symbol;
}

void analysis_free(struct analysis *analysis) {
    for (size_t i = 0; analysis->functions && i < analysis->profile->functions.count; i++) {
        free(analysis->functions[i].symbol);
        free(analysis->functions[i].name);
    }
    free(analysis->functions);
    for (size_t i = 0;
         analysis->parts && analysis->profile->figures.count && i < analysis->profile->nodes.count;
         i++)
        free(analysis->parts[i].sparse);
    free(analysis->parts);
    VEC_FREE(analysis->edges);
    tree_free(&analysis->tree);
    *analysis = (struct analysis){0};
}
