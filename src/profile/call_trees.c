#include "profile/call_trees.h"

#include "base/compare.h"

#include <sys/param.h>

const struct call_detail *call_detail_of(const struct profile *profile,
                                         const struct slow_call *call) {
    static const struct call_detail nothing;
    return call->detail ? &profile->calls.details.items[call->detail - 1] : &nothing;
}

uint32_t call_detail_copy(struct profile *to, const struct analysis *from, uint32_t detail,
                          const uint32_t *nodes) {
    if (!detail)
        return 0;
    const struct call_detail *original = &from->profile->calls.details.items[detail - 1];
    struct call_detail copy = {.unix_ns = original->unix_ns};
    VEC_EACH (part, original->parts)
        if (from->parts[part->node].node != NONE)
            VEC_PUSH(copy.parts,
                     (struct call_part){nodes[part->node],
                                        from->parts[part->node].hidden ? 0 : part->calls,
                                        part->self_ns});
    VEC_EACH (state, original->states)
        VEC_PUSH(copy.states, *state);
    VEC_EACH (argument, original->arguments)
        VEC_PUSH(copy.arguments, (struct call_argument){profile_text(to, argument->name),
                                                        profile_text(to, argument->text),
                                                        argument->kind, argument->value});
    return (uint32_t)VEC_PUSH(to->calls.details, copy) + 1;
}

// `figures` has an entry for each node from `top` to the end of its descendants.
static void add_parts(struct call_figures *figures, const struct analysis *analysis, uint32_t top,
                      const struct call_detail *detail) {
    VEC_EACH (part, detail->parts) {
        const struct part *placed = &analysis->parts[part->node];
        if (placed->node < top || placed->node >= analysis->tree.nodes.items[top].end)
            continue;
        figures[placed->node - top].calls += placed->hidden ? 0 : (double)part->calls;
        figures[placed->node - top].self_ns += (double)part->self_ns;
    }
}

static void add_totals(struct call_figures *figures, const struct tree *tree, uint32_t top) {
    for (uint32_t node = tree->nodes.items[top].end; node-- > top;) {
        struct call_figures *own = &figures[node - top];
        own->total_ns += own->self_ns;
        own->calls_within += own->calls;
        if (node == top)
            break;
        figures[tree->nodes.items[node].parent - top].total_ns += own->total_ns;
        figures[tree->nodes.items[node].parent - top].calls_within += own->calls_within;
    }
}

// Samples in a call that began before the recording are on its path, though the call is in no sum.
// Where that, or chance, has made the others seem far longer than they were timed, they are scaled.
static double fitting_factor(const struct analysis *analysis, uint32_t top, double left_out_ns,
                             double others_ns) {
    double timed_ns = -left_out_ns;
    VEC_EACH (latency, analysis->profile->latencies)
        if (latency->function == analysis->tree.nodes.items[top].function)
            timed_ns += (double)latency->ns.sum;
    return timed_ns > 0 && others_ns > 2 * timed_ns ? timed_ns / others_ns : 1;
}

// Leaves out the slowest calls, or this one alone where no others would remain.
static uint64_t find_typical(struct call_figures *typical, const struct analysis *analysis,
                             const struct slow_call *call) {
    const struct profile *profile = analysis->profile;
    const struct tree_node *nodes = analysis->tree.nodes.items;
    uint32_t top = call->node;
    VEC(const struct slow_call *) slow = {0};
    VEC_EACH (other, profile->slowest)
        if (analysis->parts[other->node].node == top && call_detail_of(profile, other)->parts.count)
            VEC_PUSH(slow, other);
    if (slow.count >= nodes[top].cost.calls) {
        size_t kept = 0;
        VEC_EACH (each, slow)
            if ((*each)->unfinished) // never typical, since its length is not known
                slow.items[kept++] = *each;
        slow.count = kept;
        if (!call->unfinished)
            VEC_PUSH(slow, call);
    }
    double left_out_ns = 0, others_ns = 0;
    VEC_EACH (each, slow) {
        add_parts(typical, analysis, top, call_detail_of(profile, *each));
        left_out_ns += (*each)->unfinished ? 0 : (double)(*each)->ns;
    }
    uint64_t count = nodes[top].cost.calls - MIN(slow.count, nodes[top].cost.calls);
    for (uint32_t node = top; node < nodes[top].end; node++) {
        struct call_figures *mean = &typical[node - top];
        double calls = (double)nodes[node].cost.calls - mean->calls,
               ns = (double)nodes[node].cost.self_ns - mean->self_ns;
        mean->calls = count && calls > 0 ? calls / (double)count : 0;
        mean->self_ns = count && ns > 0 ? ns / (double)count : 0;
        others_ns += MAX(ns, 0);
    }
    double factor = fitting_factor(analysis, top, left_out_ns, others_ns);
    for (uint32_t node = top; node < nodes[top].end; node++)
        typical[node - top].self_ns *= factor;
    add_totals(typical, &analysis->tree, top);
    VEC_FREE(slow);
    return count;
}

struct call_tree call_tree_of(const struct analysis *analysis, const struct slow_call *call) {
    const struct call_detail *detail = call_detail_of(analysis->profile, call);
    const struct tree_node *nodes = analysis->tree.nodes.items;
    struct call_tree tree = {0};
    if (!detail->parts.count)
        return tree;
    uint32_t top = call->node, count = nodes[top].end - top;
    struct call_figures *own = zeroed(count, sizeof *own),
                        *typical = zeroed(count, sizeof *typical);
    uint32_t *rows = zeroed(count, sizeof *rows);
    add_parts(own, analysis, top, detail);
    add_totals(own, &analysis->tree, top);
    if (!analysis->filter.has_range) // which cuts times, and not counts
        tree.typical_count = find_typical(typical, analysis, call);
    for (uint32_t i = 0; i < count; i++)
        if (!i || own[i].calls_within > 0 || own[i].total_ns > 0)
            rows[i] = (uint32_t)VEC_PUSH(
                tree.rows, (struct call_row){top + i, i ? rows[nodes[top + i].parent - top] : NONE,
                                             own[i], typical[i]});
    free(rows);
    free(own);
    free(typical);
    return tree;
}

// A caller stands before its callees in the tree, which decides where both took the same time.
static int outer_first(const void *left, const void *right) {
    const struct traced_call *a = left, *b = right;
    return COMPARE_KEYS((a->thread, a->tid, a->start_ns, b->ns, a->node),
                        (b->thread, b->tid, b->start_ns, a->ns, b->node));
}

// The calls of coroutines overlap on their thread. One that outlasts the call in which it began is
// cut at that call's end.
static void nest(traced_calls_t calls) {
    VEC(uint64_t) ends = {0};
    VEC_EACH (call, calls) {
        if (call > calls.items && (call->thread != call[-1].thread || call->tid != call[-1].tid))
            ends.count = 0;
        while (ends.count && ends.items[ends.count - 1] <= call->start_ns)
            ends.count--;
        call->ns =
            MIN(call->ns, (ends.count ? ends.items[ends.count - 1] : UINT64_MAX) - call->start_ns);
        VEC_PUSH(ends, call->start_ns + call->ns);
    }
    VEC_FREE(ends);
}

traced_calls_t traced_calls_of(const struct analysis *analysis) {
    traced_calls_t calls = {0};
    VEC_EACH (call, analysis->profile->calls.trace) {
        const struct part *part = &analysis->parts[call->node];
        if (part->node != NONE && part->node && !part->hidden)
            VEC_PUSH(calls, (struct traced_call){part->node, call->thread, call->start_ns, call->ns,
                                                 call->tid, call->unfinished});
    }
    VEC_SORT(calls, outer_first);
    nest(calls);
    return calls;
}
