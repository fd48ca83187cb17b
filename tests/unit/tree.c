// The runtime's tree and index, against a model that keeps a stack and remembers every step.
// NOLINTBEGIN(bugprone-suspicious-include): the runtime is no library that a test could link.
#include "runtime/tree/tree.c"
#include "runtime/memory.c"
#include "runtime/tree/index.c"
#include "runtime/tree/path.c"
// NOLINTEND(bugprone-suspicious-include)

#include "base/map.h"
#include "dice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { STEPS = 60000, DEEPEST = 40 };

__thread struct local local;
struct runtime runtime;
struct arena_node *process_nodes;

struct walk {
    uint32_t functions, depth, max_nodes;
    bool full_recursion;
};

static struct arena_node *begin(struct walk walk) {
    runtime = (struct runtime){
        .settings = {.max_nodes = walk.max_nodes, .full_recursion = walk.full_recursion},
        .process = 1};
    runtime.arena = map_private(arena_size(&runtime.settings));
    local.index = map_private(index_size());
    local.table = map_private(table_entries(&runtime.settings) * sizeof *local.table);
    if (!runtime.arena || !local.index || !local.table)
        abort();
    process_nodes = runtime.arena->nodes;
    for (uint32_t function = 1; function <= walk.functions; function++)
        first_places[function] = function * function % FIRST_PLACES; // some are the same
    local.thread = &runtime.arena->threads[1];
    local.thread->root = number_of(tree_plant());
    return &process_nodes[local.thread->root];
}

static const struct arena_node *above(const struct arena_node *node) {
    return &process_nodes[node->parent & ARENA_PARENT];
}

// What a stub finds without the runtime.
static const struct arena_node *through_row(const struct arena_node *from, uint32_t function,
                                            bool tail) {
    return index_find(tail ? from->tail_row : from->row, function);
}

static uint32_t times_on_path(const struct arena_node *node, uint32_t function) {
    uint32_t times = 0;
    for (; node->function; node = tree_parent(node))
        times += node->function == function;
    return times;
}

static void check_place(const struct arena_node *from, const struct arena_node *node, bool tail) {
    assert_int_equal(!!(node->parent & ARENA_TAIL), tail);
    bool flattened = from->parent & (ARENA_REENTRY | (tail ? ARENA_TAIL : 0));
    assert_ptr_equal(tree_parent(node), flattened ? tree_parent(from) : from);
    bool recurs = times_on_path(tree_parent(node), node->function);
    assert_int_equal(!!(node->parent & ARENA_REENTRY), recurs && !runtime.settings.full_recursion);
}

static struct arena_node *step(struct map *taken, struct arena_node *from, uint32_t function,
                               bool tail) {
    const struct arena_node *shortcut = through_row(from, function, tail);
    struct arena_node *node = tree_step(from, function, tail);
    assert_int_equal(node->function, function);
    assert_false(node->parent & ARENA_VIA);
    if (shortcut) {
        assert_ptr_equal(shortcut, node);
        local.table[node->entry].tagged_count++;
    } else {
        index_count(node);
    }

    uint32_t *known = map_at(taken, number_of(from), function * 2ULL + tail);
    assert_true(*known == NONE || *known == number_of(node));
    *known = number_of(node);

    uint32_t caller = above(node)->function;
    assert_int_equal(caller == ARENA_NO_CALLER ? 0 : caller, from->function);
    if (node->parent & ARENA_TRUNCATED) {
        assert_true(is_full() && from->parent & (ARENA_CUT | ARENA_TRUNCATED));
    } else {
        check_place(from, node, tail);
    }
    // A step out of the budgeted tree always takes the slow path.
    if (!(node->parent & ~from->parent & ARENA_TRUNCATED))
        assert_ptr_equal(through_row(from, function, tail), node);
    return node;
}

// Returns whether the budget ran out.
static bool take(struct walk walk) {
    struct arena_node *stack[DEEPEST + 1];
    stack[0] = begin(walk);
    struct map taken = {0};
    uint64_t seed = 1;
    for (uint32_t i = 0, depth = 0; i < STEPS; i++) {
        while (depth && (depth == walk.depth || !roll_below(&seed, 3)))
            depth = roll_below(&seed, 50) ? depth - 1 : 0;
        bool tail = depth && !roll_below(&seed, 4);
        struct arena_node *from = stack[depth];
        depth += !tail;
        stack[depth] = step(&taken, from, 1 + roll_below(&seed, walk.functions), tail);
    }
    assert_in_range(runtime.arena->nodes_used, 1, walk.max_nodes);
    assert_int_equal(runtime.arena->lost_events, 0);
    uint64_t calls = 0;
    for (uint32_t node = 0; node < runtime.arena->chunk_pool.used * CHUNK_NODES; node++)
        calls += node_calls(&process_nodes[node]);
    assert_int_equal(calls, STEPS);
    bool truncated = local.thread->truncated;
    map_free(&taken);
    munmap(local.table, table_entries(&runtime.settings) * sizeof *local.table);
    munmap(runtime.arena, arena_size(&runtime.settings));
    return truncated;
}

static void recursion_is_folded(void **state) {
    (void)state;
    for (uint32_t functions = 1; functions <= 6; functions++)
        assert_false(take((struct walk){functions, DEEPEST, 2 * STEPS, false}));
}

static void recursion_is_folded_on_long_paths(void **state) {
    (void)state;
    assert_false(take((struct walk){200, DEEPEST, 2 * STEPS, false}));
}

static void recursion_is_kept(void **state) {
    (void)state;
    assert_false(take((struct walk){3, DEEPEST, 2 * STEPS, true}));
}

static void rows_are_wide(void **state) {
    (void)state;
    assert_false(take((struct walk){5000, 1, 2 * STEPS, false}));
    assert_false(take((struct walk){300, 2, 2 * STEPS, false}));
    assert_false(take((struct walk){100000, 3, 2 * STEPS, false}));
}

static void the_budget_runs_out(void **state) {
    (void)state;
    for (uint32_t budget = 1; budget < 5000; budget *= 4)
        assert_true(take((struct walk){30, DEEPEST, budget, false}));
}

static void a_count_outgrows_its_entry(void **state) {
    (void)state;
    struct arena_node *root = begin((struct walk){.max_nodes = 10}),
                      *node = tree_step(root, 7, false);
    uint64_t *tagged_count = &local.table[node->entry].tagged_count;
    *tagged_count += 1ULL << 32;
    assert_int_equal(node_calls(node), 1ULL << 32);
    assert_int_not_equal(*tagged_count >> 32, 7 * ENTRY_SIZE);
    index_count(index_find(root->row, 7));
    assert_int_equal(node_calls(node), (1ULL << 32) + 1);
    assert_int_equal(*tagged_count >> 32, 7 * ENTRY_SIZE);
}

static void a_signal_handler_moves_no_row(void **state) {
    (void)state;
    struct arena_node *root = begin((struct walk){.max_nodes = 1000}),
                      *first = tree_step(root, 1, false);
    uint32_t entry = first->entry;
    local.past_signal = true;
    for (uint32_t function = 2; function < 500; function++)
        assert_ptr_equal(tree_step(root, function, false), tree_step(root, function, false));
    local.past_signal = false;
    assert_int_equal(first->entry, entry);
    assert_int_equal(runtime.arena->nodes_used, 499);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_is_folded),
        cmocka_unit_test(recursion_is_folded_on_long_paths),
        cmocka_unit_test(recursion_is_kept),
        cmocka_unit_test(rows_are_wide),
        cmocka_unit_test(the_budget_runs_out),
        cmocka_unit_test(a_count_outgrows_its_entry),
        cmocka_unit_test(a_signal_handler_moves_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
