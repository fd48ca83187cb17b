// A stack and the probes' tree differ in three ways. The stack lacks functions that left by a tail
// call, though a direct call still names the first of them. The tree lacks functions without
// probes. And in both, a recursive call is a leaf whose callees hang from its parent.
#include "record/harvest/placing.h"

#include "record/harvest/tree_index.h"

// How far along a path the two trees have been followed.
struct cursor {
    uint32_t node; // NONE before the function that --only chose
    uint32_t host; // where its callees hang
    uint32_t
        counted; // the last host in the probes' tree, or NONE once the path has left it for good
    // The host above that one, if its function has jumped to code without probes. What that code
    // calls is counted there, since the jumper has left the stack. Otherwise NONE.
    uint32_t above_jumper;
    uint32_t row;
    // A function of the C runtime that the tree lacks. It gets a node only if the path ends in it.
    uint32_t pending;
    uint32_t pending_caller; // recursion may have left that off the path
    bool pending_by_tail, cut;
    bool in_gap; // it has passed functions that the tree lacks, and added no nodes for them
};

enum { MOST_TWINS = 16, MOST_TWIN_LEVELS = 64 };

// The hosts in the probes' tree that one stack could stand for. They differ in the functions that
// left by tail calls.
struct twins {
    uint32_t count, hosts[MOST_TWINS];
};

struct placing {
    struct recorder *recorder;
    const struct paths *paths;
    struct naming *naming;
    struct tree_index index;
    bool *in_c_runtime; // for each function that probes counted
    bool *is_called;    // likewise
    size_t functions;
    VEC(struct cursor) cursors;
    struct map cursor_of, row_of;
    struct map found_from, twins_of; // a counted host, to where it was sought and to its twins
    VEC(struct twins) twins;
    VEC(uint32_t) unplaced;
    struct tally_path whole; // the one in hand
    bool adding;             // nodes, for the end of a path that does not come back to the tree
};

struct placing *placing_begin(struct recorder *recorder, const struct paths *paths,
                              struct naming *naming) {
    struct placing *placing = zeroed(1, sizeof *placing);
    struct profile *profile = &recorder->profile;
    *placing = (struct placing){.recorder = recorder,
                                .paths = paths,
                                .naming = naming,
                                .in_c_runtime = zeroed(profile->functions.count, sizeof(bool)),
                                .functions = profile->functions.count};
    tree_index_open(&placing->index, profile);
    bool *modules = zeroed(profile->modules.count, sizeof *modules);
    for (size_t i = 0; i < profile->modules.count; i++)
        modules[i] = is_c_runtime(recorder, profile->modules.items[i].path);
    for (size_t i = 0; i < placing->functions; i++)
        placing->in_c_runtime[i] = modules[profile->functions.items[i].module];
    placing->is_called = zeroed(placing->functions, sizeof(bool));
    VEC_EACH (node, profile->nodes)
        if (node->calls && node->function != NONE)
            placing->is_called[node->function] = true;
    free(modules);
    return placing;
}

static const struct node *node_at(const struct placing *placing, uint32_t node) {
    return &placing->recorder->profile.nodes.items[node];
}

static void move_to(const struct placing *placing, struct cursor *cursor, uint32_t number) {
    const struct node *node = node_at(placing, number);
    bool is_leaf = (node->flags & NODE_REENTRY && !placing->recorder->options.full_recursion) ||
                   node_at(placing, node->parent)->flags & NODE_TRUNCATED;
    cursor->node = number;
    cursor->host = is_leaf ? node->parent : number;
    if (number < placing->index.kin.count) {
        cursor->counted = cursor->host;
        cursor->above_jumper = NONE;
    }
    cursor->pending = 0;
    cursor->cut = cursor->in_gap = false;
}

// A coroutine's stack, or one that was cut, does not begin where its path in the tree does.
static uint32_t find_anywhere(struct placing *placing, uint32_t function) {
    return counted_anywhere(&placing->index, placing->whole.root, function);
}

static void add_twin(struct twins *twins, uint32_t host) {
    for (uint32_t i = 0; i < twins->count; i++)
        if (twins->hosts[i] == host)
            return;
    if (twins->count < MOST_TWINS)
        twins->hosts[twins->count++] = host;
}

// The function's nodes among the children of `parent`, and among what those jumped to.
static void add_twins_below(const struct placing *placing, struct twins *twins, uint32_t parent,
                            uint32_t function, bool by_tail) {
    const struct kin *kin = placing->index.kin.items;
    for (uint32_t child = kin[parent].last_child; child != NONE; child = kin[child].sibling) {
        const struct node *node = node_at(placing, child);
        if (node->function == function && (!by_tail || node->flags & NODE_TAIL))
            add_twin(twins, child);
        if (!by_tail)
            add_twins_below(placing, twins, child, function, true);
    }
}

static struct twins twins_of(struct placing *placing, uint32_t host, int levels) {
    uint32_t known = map_get(&placing->twins_of, host, 0);
    if (known != NONE)
        return placing->twins.items[known];
    struct twins twins = {1, {host}};
    uint32_t from = map_get(&placing->found_from, host, 0);
    struct twins above =
        from == NONE || !levels ? (struct twins){0} : twins_of(placing, from, levels - 1);
    for (uint32_t i = 0; i < above.count; i++)
        add_twins_below(placing, &twins, above.hosts[i], node_at(placing, host)->function, false);
    *map_at(&placing->twins_of, host, 0) = (uint32_t)VEC_PUSH(placing->twins, twins);
    return twins;
}

static uint32_t find_near(const struct placing *placing, uint32_t host, struct sought_call call) {
    uint32_t node = counted_child(&placing->index, host, call);
    return node != NONE ? node
                        : counted_below(&placing->index, host, call, placing->in_c_runtime,
                                        placing->functions);
}

// The node that was chosen for an earlier frame proves wrong if only a twin has this call.
static uint32_t find_by_twin(struct placing *placing, uint32_t host, struct sought_call call) {
    struct twins twins = twins_of(placing, host, MOST_TWIN_LEVELS);
    uint32_t best = NONE;
    for (uint32_t i = 1; i < twins.count; i++) {
        uint32_t node = find_near(placing, twins.hosts[i], call);
        if (node != NONE &&
            (best == NONE || node_at(placing, node)->calls > node_at(placing, best)->calls))
            best = node;
    }
    return best;
}

static uint32_t find_from(struct placing *placing, uint32_t host, struct sought_call call) {
    uint32_t node = find_near(placing, host, call);
    if (node == NONE)
        node = find_by_twin(placing, host, call);
    if (node != NONE)
        *map_at(&placing->found_from, node, 0) = host;
    return node;
}

static uint32_t find_counted(struct placing *placing, const struct cursor *cursor,
                             struct sought_call call, bool in_c_runtime) {
    const struct tree_index *index = &placing->index;
    uint32_t from = cursor->counted, root = placing->whole.root;
    if (cursor->cut)
        return find_anywhere(placing, call.function);
    uint32_t node = find_from(placing, from, call);
    if (node == NONE && cursor->above_jumper != NONE)
        node = find_from(placing, cursor->above_jumper, call);
    if (node == NONE && node_at(placing, from)->flags & NODE_TRUNCATED)
        return NONE;
    if (node == NONE && node_at(placing, from)->flags & NODE_CUT)
        node = counted_child(index, counted_past_budget(index, root), call);
    return node == NONE && from == root && !in_c_runtime ? find_anywhere(placing, call.function)
                                                         : node;
}

static bool was_counted(const struct placing *placing, uint32_t function) {
    return function < placing->functions && placing->is_called[function];
}

static void add_uncounted(struct placing *placing, struct cursor *cursor, struct point_name name,
                          struct sought_call call) {
    struct profile *profile = &placing->recorder->profile;
    uint32_t flags = NODE_UNCOUNTED;
    if (placing->whole.kind == TALLY_UNPROBED || !name.has_probe)
        profile->functions.items[name.function].flags |= FUNCTION_UNCOUNTED;
    // Its probe saw no call at all, so this one was open before the recording began.
    else if (!was_counted(placing, name.function))
        flags = 0;
    flags |= (call.by_tail ? NODE_TAIL : 0U) | (cursor->cut ? NODE_CALLERS_UNKNOWN : 0U);
    uint32_t host =
        node_at(placing, cursor->host)->flags & NODE_TRUNCATED ? cursor->node : cursor->host;
    move_to(placing, cursor,
            uncounted_child(&placing->index, host, name.function, call.caller, flags));
}

static void choose_start(struct placing *placing, struct cursor *cursor, struct point_name name) {
    const struct recorder *recorder = placing->recorder;
    const struct function *function = &recorder->profile.functions.items[name.function];
    if (!globs_match_names(recorder->options.only, function->symbol, function->aliases))
        return;
    uint32_t node = counted_child(&placing->index, placing->whole.root,
                                  (struct sought_call){name.function, NONE, false});
    if (node != NONE)
        move_to(placing, cursor, node);
}

// Where there are probes, the C runtime's frames and the program's entry are not on a path unless
// the tree has them, and the PLT belongs to its caller. A named function of generated code stays
// above all that it calls, though the tree has those without it.
static void enter(struct placing *placing, struct cursor *cursor, uint32_t number,
                  struct sought_call call) {
    const struct point *point = &placing->paths->points.items[number];
    struct point_name name = name_of_point(placing->naming, number);
    call.function = name.function;
    if (cursor->node == NONE) {
        choose_start(placing, cursor, name);
        return;
    }
    if (placing->whole.kind == TALLY_UNPROBED) {
        if (point->file != NONE || name.is_function ||
            node_at(placing, cursor->node)->function != name.function)
            add_uncounted(placing, cursor, name, call);
        return;
    }
    uint32_t node = name.has_probe && cursor->counted != NONE
                        ? find_counted(placing, cursor, call, point->in_c_runtime)
                        : NONE;
    if (node != NONE) {
        move_to(placing, cursor, node);
    } else if (point->in_c_runtime) {
        if (!cursor->pending || call.caller != NONE)
            cursor->pending_caller = call.caller;
        cursor->pending = number;
        cursor->pending_by_tail = call.by_tail;
    } else if (name.is_function ||
               (point->file == NONE && node_at(placing, cursor->node)->function != name.function)) {
        if (placing->adding)
            add_uncounted(placing, cursor, name, call);
        else
            cursor->in_gap = true;
        if (point->file == NONE && name.is_function)
            cursor->counted = NONE;
    }
}

uint32_t place_row(struct placing *placing, struct placement placement, uint32_t location) {
    struct profile *profile = &placing->recorder->profile;
    uint32_t *row =
        map_at(&placing->row_of, (uint64_t)placement.node << 32 | location, placement.row);
    if (*row == NONE)
        *row =
            (uint32_t)VEC_PUSH(profile->sample_rows, (struct sample_row){.node = placement.node,
                                                                         .location = location,
                                                                         .caller = placement.row});
    return *row;
}

// Returns the function that made the call, where it may have a node.
static uint32_t pass_call(struct placing *placing, struct cursor *cursor, const struct path *path) {
    if (!path->caller || cursor->node == NONE)
        return NONE;
    uint32_t current = node_at(placing, cursor->node)->function;
    if (current == NONE)
        return NONE;
    struct point_name caller = name_of_point(placing->naming, path->caller);
    uint32_t location =
        caller.function == current ? inlined_location_of_point(placing->naming, path->call) : NONE;
    if (location != NONE)
        cursor->row = place_row(placing, (struct placement){cursor->node, cursor->row}, location);
    bool is_shown =
        placing->whole.kind == TALLY_UNPROBED || caller.has_probe ||
        (caller.is_function && !placing->paths->points.items[path->caller].in_c_runtime);
    return is_shown ? caller.function : current;
}

static bool is_entry(struct placing *placing, const struct path *path) {
    const struct point *point = &placing->paths->points.items[path->function];
    if (path->parent != ROOT_PATH || point->file == NONE || placing->whole.kind == TALLY_UNPROBED)
        return false;
    const struct code_file *file = placing->paths->files.all.items[point->file];
    return file->is_elf && file->image.base + point->address == file->image.header.e_entry;
}

static struct cursor step(struct placing *placing, struct cursor cursor, const struct path *path) {
    const struct point *points = placing->paths->points.items;
    struct naming *naming = placing->naming;
    if (is_entry(placing, path))
        return cursor;
    cursor.cut |= path->callers_unknown;
    struct sought_call call = {.caller = pass_call(placing, &cursor, path)};
    uint32_t target = points[path->call].target;
    bool folds = placing->whole.kind != TALLY_UNPROBED;
    if (target && target != path->function && !(folds && points[path->caller].in_c_runtime) &&
        name_of_point(naming, target).function != name_of_point(naming, path->function).function) {
        uint32_t above = cursor.counted;
        enter(placing, &cursor, target, call);
        if (cursor.counted != above && !name_of_point(naming, path->function).has_probe)
            cursor.above_jumper = above;
        if (!name_of_point(naming, path->function).is_function ||
            (folds && points[target].in_c_runtime && points[path->function].in_c_runtime))
            return cursor;
        call =
            (struct sought_call){.caller = name_of_point(naming, target).function, .by_tail = true};
        if (cursor.pending)
            call.caller = NONE;
    }
    enter(placing, &cursor, path->function, call);
    return cursor;
}

static uint32_t *cursor_slot(struct placing *placing, uint32_t path, bool adding) {
    return map_at(&placing->cursor_of, (uint64_t)placing->whole.root << 32 | path,
                  (placing->whole.kind == TALLY_UNPROBED) * 2U + adding);
}

static uint32_t known_cursor(struct placing *placing, uint32_t path) {
    uint32_t known = *cursor_slot(placing, path, false);
    bool serves = known != NONE && !placing->cursors.items[known].in_gap;
    return serves || !placing->adding ? known : *cursor_slot(placing, path, true);
}

static struct cursor follow(struct placing *placing, uint32_t number, bool adding) {
    const struct path *paths = placing->paths->all.items;
    uint32_t root = placing->whole.root, known = NONE;
    placing->adding = adding;
    placing->unplaced.count = 0;
    for (; number != ROOT_PATH && (known = known_cursor(placing, number)) == NONE;
         number = paths[number].parent)
        VEC_PUSH(placing->unplaced, number);
    struct cursor cursor = {.node = placing->recorder->options.only.count ? NONE : root,
                            .host = root,
                            .counted = root,
                            .above_jumper = NONE,
                            .row = NONE};
    if (known != NONE)
        cursor = placing->cursors.items[known];
    while (placing->unplaced.count) {
        number = placing->unplaced.items[--placing->unplaced.count];
        cursor = step(placing, cursor, &paths[number]);
        *cursor_slot(placing, number, adding) = (uint32_t)VEC_PUSH(placing->cursors, cursor);
    }
    return cursor;
}

// Time in the C runtime before any function of the program is the root's, as the loader's is.
struct placement place_path(struct placing *placing, struct tally_path path) {
    placing->whole = path;
    struct cursor cursor = follow(placing, path.path, false);
    if (cursor.in_gap)
        cursor = follow(placing, path.path, true);
    if (cursor.pending && (cursor.node != path.root || cursor.cut)) {
        struct point_name name = name_of_point(placing->naming, cursor.pending);
        // The C runtime's calls of itself are not counted, so there no count does not mean no call.
        name.has_probe &= placing->recorder->options.target || was_counted(placing, name.function);
        add_uncounted(placing, &cursor, name,
                      (struct sought_call){.caller = cursor.pending_caller,
                                           .by_tail = cursor.pending_by_tail});
    }
    return (struct placement){cursor.node, cursor.row};
}

void placing_end(struct placing *placing) {
    tree_index_close(&placing->index);
    free(placing->in_c_runtime);
    free(placing->is_called);
    VEC_FREE(placing->cursors);
    VEC_FREE(placing->unplaced);
    VEC_FREE(placing->twins);
    map_free(&placing->found_from);
    map_free(&placing->twins_of);
    map_free(&placing->cursor_of);
    map_free(&placing->row_of);
    free(placing);
}
