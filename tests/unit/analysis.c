// Random runs are recorded as the runtime records them, with recursion folded, and the analysis is
// held against figures taken from the true stack.
#include "profile/analysis.h"

#include "dice.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 200, FUNCTIONS = 6, THREADS = 3, STEPS = 600, DEEPEST = 12, OUTSIDE = FUNCTIONS };

struct run {
    struct profile profile;
    struct map children;
    struct cost truth[FUNCTIONS];
    uint64_t edges[FUNCTIONS + 1][FUNCTIONS];
};

struct frame {
    uint32_t function, node;
    uint32_t anchor; // the node that its callees hang from
};

static bool is_on_stack(const struct frame *stack, size_t depth, uint32_t function) {
    for (; depth; depth--)
        if (stack[depth].function == function)
            return true;
    return false;
}

static struct frame enter(struct run *run, const struct frame *stack, size_t depth,
                          uint32_t function) {
    const struct frame *top = &stack[depth];
    bool reentry = is_on_stack(stack, depth, function);
    bool is_parent = top->function == run->profile.nodes.items[top->anchor].function;
    struct node node = {top->anchor, function, is_parent ? NONE : top->function,
                        .flags = reentry ? NODE_REENTRY : 0};
    uint32_t *child = map_at(&run->children, node.parent, (uint64_t)node.caller << 32 | function);
    if (*child == NONE)
        *child = (uint32_t)VEC_PUSH(run->profile.nodes, node);
    run->profile.nodes.items[*child].calls++;
    run->truth[function].calls++;
    run->edges[depth ? top->function : OUTSIDE][function]++;
    return (struct frame){function, *child, reentry ? top->anchor : *child};
}

static void spend(struct run *run, const struct frame *stack, size_t depth, uint64_t ns) {
    struct node *node = &run->profile.nodes.items[stack[depth].node];
    node->self += 2 * ns + 6; // two ticks a nanosecond
    node->overhead += 6;
    for (uint32_t function = 0; function < FUNCTIONS; function++) {
        run->truth[function].self_ns += stack[depth].function == function ? ns : 0;
        run->truth[function].total_ns += is_on_stack(stack, depth, function) ? ns : 0;
    }
}

static void run_thread(struct run *run, uint64_t *seed) {
    uint32_t root = (uint32_t)VEC_PUSH(
        run->profile.nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
    VEC_PUSH(run->profile.threads, (struct thread){.root = root});
    struct frame stack[DEEPEST + 1] = {{NONE, root, root}};
    for (size_t step = 0, depth = 0; step < STEPS; step++) {
        if (depth == DEEPEST || (depth && roll_below(seed, 2))) {
            depth--;
        } else {
            stack[depth + 1] = enter(run, stack, depth, roll_below(seed, FUNCTIONS));
            depth++;
        }
        spend(run, stack, depth, roll_below(seed, 1000));
    }
}

static void record(struct run *run, uint64_t seed) {
    static const char *const symbols[FUNCTIONS] = {"a", "b", "c", "d", "e", "f"};
    *run = (struct run){.profile.ticks_per_second = 2000000000};
    VEC_PUSH(run->profile.modules, (struct module){.path = "program"});
    for (size_t i = 0; i < FUNCTIONS; i++)
        VEC_PUSH(run->profile.functions, (struct function){.symbol = symbols[i]});
    for (size_t i = 0; i < THREADS; i++)
        run_thread(run, &seed);
    map_free(&run->children);
}

static void assert_figures(const struct analysis *analysis, const struct run *run) {
    for (size_t i = 0; i < FUNCTIONS; i++) {
        assert_int_equal(analysis->functions[i].cost.calls, run->truth[i].calls);
        assert_int_equal(analysis->functions[i].cost.self_ns, run->truth[i].self_ns);
        assert_int_equal(analysis->functions[i].cost.total_ns, run->truth[i].total_ns);
    }
    uint64_t calls = 0;
    VEC_EACH (edge, analysis->edges) {
        assert_int_equal(edge->cost.calls,
                         run->edges[edge->caller == NONE ? OUTSIDE : edge->caller][edge->callee]);
        assert_in_range(edge->cost.total_ns, 0, run->truth[edge->callee].total_ns);
        calls += edge->cost.calls;
    }
    assert_int_equal(calls, analysis->all.calls);
    assert_int_equal(analysis->overhead_ns, 3 * THREADS * STEPS);
}

static void assert_tree_adds_up(const struct tree *tree) {
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        uint64_t total = tree->nodes.items[i].cost.self_ns;
        TREE_CHILDREN (child, tree, i) {
            assert_int_equal(tree->nodes.items[child].parent, i);
            total += tree->nodes.items[child].cost.total_ns;
        }
        assert_int_equal(tree->nodes.items[i].cost.total_ns, total);
    }
}

static void figures_match_the_true_stack(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct run run;
        struct analysis analysis;
        record(&run, seed);
        analysis_build(&analysis, &run.profile, NULL);
        assert_figures(&analysis, &run);
        assert_tree_adds_up(&analysis.tree);
        analysis_free(&analysis);

        analysis_build(&analysis, &run.profile,
                       &(struct filter){.focus = {(const char *[]){"c"}, 1}});
        assert_int_equal(analysis.all.self_ns, run.truth[2].total_ns);
        assert_tree_adds_up(&analysis.tree);
        analysis_free(&analysis);
        profile_free(&run.profile);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(figures_match_the_true_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
