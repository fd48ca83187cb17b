#include "profile/reshape/inlining.h"

#include "base/arithmetic.h"
#include "names/names.h"
#include "profile/callers.h"
#include "profile/overhead.h"

#include <sys/param.h>

static const uint32_t SEVERAL = NONE - 1;
static const uint64_t NO_REAL_ADDRESS = UINT64_C(1) << 63;

struct times {
    uint64_t samples, cpu_ns, waiting_ns;
};

// The samples of one recorded node that belong to one new node.
struct move {
    uint32_t from, to;
    uint32_t next; // of the same recorded node
    struct times times;
};

struct expansion {
    struct profile *profile;
    size_t recorded_nodes;
    uint32_t *callers; // by recorded node: the node that really called it
    uint32_t *marks;   // by recorded node: the last row, counted from 1, that it stood above
    uint32_t *targets; // by sample row: its node, with the inlined functions on its path
    struct map functions, children, locations, move_index;
    VEC(struct move) moves;
    uint32_t *first_moves; // by recorded node, counted from 1
    struct times *wholes;  // by recorded node
};

static void index_functions(struct expansion *expansion) {
    const struct profile *profile = expansion->profile;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        uint32_t *slot =
            map_at(&expansion->functions, function->module, (uintptr_t)function->symbol);
        *slot = *slot == NONE ? i : SEVERAL;
    }
}

// A function that also exists out of line keeps its one row.
static uint32_t inlined_function(struct expansion *expansion, uint32_t module, const char *name,
                                 const char *file) {
    struct profile *profile = expansion->profile;
    const char *symbol = profile_text(profile, name);
    uint32_t *slot = map_at(&expansion->functions, module, (uintptr_t)symbol);
    // `merge` knows a function by its address.
    struct function *function = ROW_AT(slot, profile->functions,
                                       (struct function){
                                           .symbol = symbol,
                                           .address = text_hash(symbol) | NO_REAL_ADDRESS,
                                           .module = module,
                                       });
    function->flags |= FUNCTION_INLINED;
    if (function->address & NO_REAL_ADDRESS && !function->file)
        function->file = file;
    return *slot;
}

static uint32_t new_child(struct expansion *expansion, struct node child) {
    child.flags |= NODE_UNCOUNTED;
    uint32_t *slot = map_at(&expansion->children, (uint64_t)child.flags << 32 | child.parent,
                            (uint64_t)child.caller << 32 | child.function);
    ROW_AT(slot, expansion->profile->nodes, child);
    return *slot;
}

// The nearest of a row's calling rows that stands above its node. Recursion is recorded flat, so
// the others do not.
static uint32_t calling_row(struct expansion *expansion, uint32_t index) {
    const struct sample_row *rows = expansion->profile->sample_rows.items;
    uint32_t caller = rows[index].caller;
    for (uint32_t node = rows[index].node;
         caller != NONE && (node = expansion->callers[node]) != NONE;)
        expansion->marks[node] = index + 1;
    while (caller != NONE && expansion->marks[rows[caller].node] != index + 1)
        caller = rows[caller].caller;
    return caller;
}

// Repeats the recorded path from below `top` down to `bottom`, under another node.
static uint32_t copy_path(struct expansion *expansion, uint32_t top, uint32_t bottom,
                          uint32_t under) {
    VEC(uint32_t) path = {0};
    for (uint32_t node = bottom; node != top; node = expansion->callers[node])
        VEC_PUSH(path, node);
    while (path.count) {
        uint32_t index = path.items[--path.count];
        const struct node *node = &expansion->profile->nodes.items[index];
        bool under_caller = expansion->callers[index] != node->parent;
        under = new_child(expansion, (struct node){.parent = under,
                                                   .function = node->function,
                                                   .caller = under_caller ? NONE : node->caller,
                                                   .flags = node->flags & ~(uint32_t)NODE_CUT});
    }
    VEC_FREE(path);
    return under;
}

// Returns the innermost of the location's inlined functions, or `node` where it has none.
static uint32_t add_inlined(struct expansion *expansion, uint32_t node, struct location location) {
    const struct profile *profile = expansion->profile;
    if (location.function != profile->nodes.items[node].function)
        return node;
    uint32_t module = profile->functions.items[location.function].module;
    const char *rest = location.inlined;
    for (char *symbol; (symbol = next_alias(&rest)); free(symbol)) {
        bool innermost = !rest || !*rest;
        uint32_t function =
            inlined_function(expansion, module, symbol, innermost ? location.file : NULL);
        node = new_child(expansion,
                         (struct node){.parent = node, .function = function, .caller = NONE});
    }
    return node;
}

static void add_times(struct times *sum, const struct sample_row *row) {
    sum->samples += row->samples;
    sum->cpu_ns += row->cpu_ns;
    sum->waiting_ns += row->waiting_ns;
}

static void place_row(struct expansion *expansion, uint32_t index) {
    const struct profile *profile = expansion->profile;
    const struct sample_row *rows = profile->sample_rows.items, *row = &rows[index];
    uint32_t caller = calling_row(expansion, index), node = row->node;
    if (caller != NONE && expansion->targets[caller] != rows[caller].node)
        node = copy_path(expansion, rows[caller].node, node, expansion->targets[caller]);
    node = add_inlined(expansion, node, profile->locations.items[row->location]);
    expansion->targets[index] = node;
    add_times(&expansion->wholes[row->node], row);
    if (node == row->node)
        return;
    uint32_t *slot = map_at(&expansion->move_index, row->node, node);
    if (*slot == NONE) {
        *slot = (uint32_t)VEC_PUSH(expansion->moves, (struct move){
                                                         .from = row->node,
                                                         .to = node,
                                                         .next = expansion->first_moves[row->node],
                                                     });
        expansion->first_moves[row->node] = *slot + 1;
    }
    add_times(&expansion->moves.items[*slot].times, row);
}

// A node's moves, each with the times of the samples that have not moved before it.
#define EACH_MOVE(move, left, expansion, node)                                                     \
    struct times left = (expansion)->wholes[node];                                                 \
    for (const struct move *move = move_numbered(expansion, (expansion)->first_moves[node]); move; \
         move = move_numbered(expansion, move->next))

static const struct move *move_numbered(const struct expansion *expansion, uint32_t number) {
    return number ? &expansion->moves.items[number - 1] : NULL;
}

// Each share is of what is left, so that rounding neither makes nor loses any.
static uint64_t take_share(uint64_t *value, uint64_t part, uint64_t *left) {
    uint64_t share = MIN(scale(*value, part, *left), *value);
    *value -= share;
    *left = excess(*left, part);
    return share;
}

static struct times take_times(struct times *times, const struct move *move, struct times *left) {
    return (struct times){
        take_share(&times->samples, move->times.samples, &left->samples),
        take_share(&times->cpu_ns, move->times.cpu_ns, &left->cpu_ns),
        take_share(&times->waiting_ns, move->times.waiting_ns, &left->waiting_ns),
    };
}

static void move_node_times(const struct expansion *expansion) {
    struct node *nodes = expansion->profile->nodes.items;
    for (size_t i = 0; i < expansion->recorded_nodes; i++) {
        struct node *from = &nodes[i];
        struct times own = {from->samples, from->self - from->overhead - from->waiting,
                            from->waiting};
        EACH_MOVE(move, left, expansion, i) {
            struct times taken = take_times(&own, move, &left);
            nodes[move->to].samples += taken.samples;
            nodes[move->to].self += taken.cpu_ns + taken.waiting_ns;
            nodes[move->to].waiting += taken.waiting_ns;
        }
        from->samples = own.samples;
        from->self = from->overhead + own.cpu_ns + own.waiting_ns;
        from->waiting = own.waiting_ns;
    }
}

static void move_waits(const struct expansion *expansion) {
    struct profile *profile = expansion->profile;
    for (size_t i = 0, count = profile->waits.count; i < count; i++) {
        struct wait wait = profile->waits.items[i];
        EACH_MOVE(move, left, expansion, wait.node) {
            uint64_t ns = take_share(&wait.ns, move->times.waiting_ns, &left.waiting_ns);
            if (ns)
                VEC_PUSH(profile->waits, (struct wait){move->to, wait.state, ns});
        }
        profile->waits.items[i] = wait;
    }
}

static struct time_slice slice_with(struct time_slice slice, uint32_t node, struct times times) {
    slice.node = node;
    slice.samples = times.samples;
    slice.cpu_ns = times.cpu_ns;
    slice.waiting_ns = times.waiting_ns;
    return slice;
}

static void move_slices(const struct expansion *expansion) {
    struct profile *profile = expansion->profile;
    for (size_t i = 0, count = profile->slices.count; i < count; i++) {
        struct time_slice slice = profile->slices.items[i];
        struct times own = {slice.samples, slice.cpu_ns, slice.waiting_ns};
        EACH_MOVE(move, left, expansion, slice.node) {
            struct times taken = take_times(&own, move, &left);
            if (taken.samples || taken.cpu_ns || taken.waiting_ns)
                VEC_PUSH(profile->slices, slice_with(slice, move->to, taken));
        }
        profile->slices.items[i] = slice_with(slice, slice.node, own);
    }
}

// A line now belongs to the innermost of its inlined functions.
static void move_row(struct expansion *expansion, struct sample_row *row, uint32_t target) {
    struct profile *profile = expansion->profile;
    struct location location = profile->locations.items[row->location];
    if (location.inlined && location.function == profile->nodes.items[row->node].function) {
        location.function = profile->nodes.items[target].function;
        location.inlined = NULL;
        uint32_t *slot = map_at(&expansion->locations, row->location, 0);
        ROW_AT(slot, profile->locations, location);
        row->location = *slot;
    }
    row->node = target;
    row->caller = NONE;
}

static void mark_functions(const struct expansion *expansion) {
    struct profile *profile = expansion->profile;
    bool *recorded = zeroed(profile->functions.count, sizeof *recorded);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        uint32_t function = profile->nodes.items[i].function;
        if (function == NONE)
            continue;
        recorded[function] |= i < expansion->recorded_nodes;
        if (!recorded[function])
            profile->functions.items[function].flags |= FUNCTION_UNCOUNTED;
    }
    free(recorded);
}

static void expansion_free(struct expansion *expansion) {
    free(expansion->callers);
    free(expansion->marks);
    free(expansion->targets);
    free(expansion->first_moves);
    free(expansion->wholes);
    map_free(&expansion->functions);
    map_free(&expansion->children);
    map_free(&expansion->locations);
    map_free(&expansion->move_index);
    VEC_FREE(expansion->moves);
}

void expand_inlined(struct profile *profile) {
    size_t nodes = profile->nodes.count, rows = profile->sample_rows.count;
    settle_times(profile);
    struct expansion expansion = {
        .profile = profile,
        .recorded_nodes = nodes,
        .callers = calling_nodes(profile),
        .marks = zeroed(nodes, sizeof *expansion.marks),
        .targets = zeroed(rows, sizeof *expansion.targets),
        .first_moves = zeroed(nodes, sizeof *expansion.first_moves),
        .wholes = zeroed(nodes, sizeof *expansion.wholes),
    };
    index_functions(&expansion);
    for (uint32_t i = 0; i < rows; i++)
        place_row(&expansion, i);
    move_node_times(&expansion);
    move_waits(&expansion);
    move_slices(&expansion);
    for (size_t i = 0; i < rows; i++)
        move_row(&expansion, &profile->sample_rows.items[i], expansion.targets[i]);
    mark_functions(&expansion);
    if (!expansion.moves.count)
        profile_note(profile,
                     "--inlined found no sample in an inlined function. It needs a program "
                     "compiled with -g%s.",
                     rows ? "" : ", and a recording with samples by address");
    else if (!profile->uncounted)
        profile_note(profile, "Inlined functions have no counts. A call made from one is counted "
                              "under the function that it was inlined into.");
    if (expansion.moves.count && profile->clock == PROFILE_TICKS)
        profile_note(profile,
                     "A function's ticks are shared with its inlined functions by samples.");
    expansion_free(&expansion);
}
