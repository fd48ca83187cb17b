// 9front's profile: one executable's functions, with 16-bit links and 32-bit counts and addresses.
#include "base/big_endian.h"
#include "base/compare.h"
#include "names/names.h"
#include "profile/plan9/tree.h"
#include "view/escape.h"
#include "view/export/export.h"

#include <string.h>
#include <sys/param.h>

// The executable with the most calls, or failing that the library.
static uint32_t program_of(const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    uint64_t *calls = zeroed(profile->modules.count, sizeof *calls);
    for (size_t i = 0; i < profile->functions.count; i++)
        if (analysis->functions[i].listed)
            calls[profile->functions.items[i].module] += 1 + analysis->functions[i].cost.calls;
    uint32_t best = 0;
    bool best_is_executable = false;
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        bool executable = calls[i] && !strstr(module_name(profile, i), ".so");
        if (executable == best_is_executable ? calls[i] > calls[best] : executable) {
            best = i;
            best_is_executable = executable;
        }
    }
    free(calls);
    return best;
}

// Frees `kept`.
static void keep_only(struct tree *tree, bool *kept) {
    struct tree_node outside = tree->nodes.items[0];
    free(tree_keep(tree, kept));
    tree->nodes.items[0].cost = outside.cost;
    free(kept);
}

static struct tree nameable_tree(struct export *export) {
    const struct analysis *analysis = export->analysis;
    uint32_t program = program_of(analysis);
    bool *kept = zeroed(analysis->tree.nodes.count, sizeof *kept);
    size_t foreign = 0, wide = 0;
    for (size_t i = 1; i < analysis->tree.nodes.count; i++) {
        const struct function *function =
            frame_function(analysis, analysis->tree.nodes.items[i].function);
        if (!function || function->module != program)
            foreign++;
        else if (function->address > UINT32_MAX)
            wide++;
        else
            kept[i] = true;
    }
    if (foreign)
        NOTE(&export->warnings,
             "the file can name only one program, %s; the time of %s outside it "
             "went to their callers",
             module_name(analysis->profile, program), counted_text(foreign, "node", "nodes").text);
    if (wide)
        NOTE(&export->warnings,
             "addresses are too wide for 32 bits in %s; their time went to their "
             "callers",
             counted_text(wide, "node", "nodes").text);
    struct tree tree = tree_start();
    VEC_RESERVE(tree.nodes, analysis->tree.nodes.count);
    tree.nodes.count = analysis->tree.nodes.count;
    memcpy(tree.nodes.items, analysis->tree.nodes.items,
           tree.nodes.count * sizeof *tree.nodes.items);
    keep_only(&tree, kept);
    return tree;
}

struct rank {
    uint64_t total_ns, total_calls;
    size_t node;
};

// No node comes before its parent.
static int costliest_first(const void *first, const void *second) {
    const struct rank *a = first, *b = second;
    return COMPARE_KEYS((b->total_ns, b->total_calls, a->node),
                        (a->total_ns, a->total_calls, b->node));
}

static void prune_to_fit(struct export *export, struct tree *tree) {
    size_t count = tree->nodes.count;
    if (count <= PLAN9_MOST_RECORDS)
        return;
    struct rank *ranks = zeroed(count, sizeof *ranks);
    for (size_t i = count; i--;) {
        const struct tree_node *node = &tree->nodes.items[i];
        ranks[i] = (struct rank){node->cost.total_ns, ranks[i].total_calls + node->cost.calls, i};
        if (i)
            ranks[node->parent].total_calls += ranks[i].total_calls;
    }
    qsort(ranks, count, sizeof *ranks, costliest_first);
    bool *kept = zeroed(count, sizeof *kept);
    for (size_t i = 0; i < PLAN9_MOST_RECORDS; i++)
        kept[ranks[i].node] = true;
    free(ranks);
    keep_only(tree, kept);
    NOTE(&export->warnings,
         "pruned the %s cheapest nodes, since the format holds %s; their time went "
         "to their callers",
         count_text(count - PLAN9_MOST_RECORDS).text, count_text(PLAN9_MOST_RECORDS).text);
}

static void write_plan9(struct export *export) {
    struct tree source = nameable_tree(export);
    prune_to_fit(export, &source);
    struct plan9_tree tree = plan9_tree_of(export->analysis, &source);
    size_t wide = 0;
    fputs(PLAN9_MAGIC, export->out);
    putc(PLAN9_VERSION, export->out);
    big_endian_put(export->out, tree.ticks_per_second, 8);
    VEC_EACH (node, tree.nodes) {
        wide += node->calls > UINT32_MAX;
        big_endian_put(export->out, MIN(node->down, PLAN9_NO_LINK), 2);
        big_endian_put(export->out, MIN(node->right, PLAN9_NO_LINK), 2);
        big_endian_put(export->out, node->pc, 4);
        big_endian_put(export->out, MIN(node->calls, UINT32_MAX), 4);
        big_endian_put(export->out, (uint64_t)node->ticks, 8);
    }
    if (export->analysis->all.uncounted)
        NOTE(&export->warnings,
             "the format has no unknown count; paths without probes have 0 calls");
    if (wide)
        NOTE(&export->warnings, "counts are too wide for 32 bits in %s, and were written as %s",
             counted_text(wide, "node", "nodes").text, count_text(UINT32_MAX).text);
    VEC_FREE(tree.nodes);
    tree_free(&source);
}

const struct export_format plan9_format = {
    .binary = true, .lacks = export_lacks_calls, .write = write_plan9};
