// Each function stands once on a path. A recursive call is a leaf, whose callees hang from its
// parent, and a chain of jumps lies flat under its first function. Both keep their real caller in
// a via node, which lies between the parent and them.
#include "runtime/tree/tree.h"

#include "base/own_memory.h"
#include "runtime/tree/index.h"

enum { NODES_AHEAD = 4, COUNTED_SINGLY = 1 << 16 };

// This alone is locked, so that even tasks which share their storage cannot tie a list in a loop.
static struct arena_node *allocate(void) {
    struct arena *arena = runtime.arena;
    struct arena_thread *thread = local.thread;
    for (uint32_t next; (next = LOAD(thread->next_node)) % CHUNK_NODES;)
        if (COMPARE_AND_SWAP(thread->next_node, next, next + 1))
            return &process_nodes[next];
    uint32_t chunks = arena_node_count(&runtime.settings) / CHUNK_NODES;
    uint32_t first =
        CHUNK_NODES * pool_claim(&arena->chunk_pool, arena->chunk_owners, chunks, runtime.process);
    if (!first)
        return NULL;
    STORE(thread->next_node, first + 1);
    // On a read, the kernel also maps the neighbouring pages that the recorder has made.
    (void)LOAD(process_nodes[first + CHUNK_NODES - 1].function);
    return &process_nodes[first];
}

static bool is_full(void) {
    return LOAD(runtime.arena->nodes_used) >= runtime.settings.max_nodes;
}

// A large tree takes a chunk's worth at a time, since all threads write these counts.
static void take_from_budget(const struct arena_node *node) {
    uint32_t count = local.thread->entries < COUNTED_SINGLY ? 1 : CHUNK_NODES;
    if (number_of(node) % count)
        return;
    FETCH_ADD(runtime.arena->nodes_used, count);
    FETCH_ADD(this_process()->nodes, count);
}

static struct arena_node *add_node(struct arena_node *parent, uint32_t function, uint32_t flags) {
    bool budgeted = parent && !(flags & ARENA_TRUNCATED);
    if (budgeted && is_full())
        return NULL;
    struct arena_node *node = allocate();
    if (!node)
        return NULL;
    if (budgeted)
        take_from_budget(node);
    __builtin_prefetch(node + NODES_AHEAD, true);
    // Field by field, since the compiler clears a whole node with a slow instruction.
    node->function = function;
    node->parent = flags | (parent ? number_of(parent) : 0);
    node->depth = parent ? (parent->depth + 1U) & INT32_MAX : 0;
    node->only_jumps = !!(LOAD(first_places[function]) & ONLY_JUMPS);
    node->tail_row = EMPTY_TAIL_ROW;
    node->row = node->entry = node->last_child = node->sibling = 0;
    node->calls = node->ticks = 0;
    if (parent) {
        do
            node->sibling = LOAD(parent->last_child);
        while (!OWN_COMPARE_AND_SWAP(parent->last_child, node->sibling, number_of(node)));
    }
    return node;
}

struct arena_node *tree_plant(void) {
    return add_node(NULL, 0, 0);
}

struct arena_node *tree_parent(const struct arena_node *node) {
    struct arena_node *parent = &process_nodes[node->parent & ARENA_PARENT];
    return parent->parent & ARENA_VIA ? &process_nodes[parent->parent & ARENA_PARENT] : parent;
}

static struct arena_node *search(const struct arena_node *parent, uint32_t function, uint32_t mask,
                                 uint32_t flags) {
    for (uint32_t child = LOAD(parent->last_child); child; child = process_nodes[child].sibling)
        if (process_nodes[child].function == function &&
            (process_nodes[child].parent & mask) == flags)
            return &process_nodes[child];
    return NULL;
}

static struct arena_node *child_of(struct arena_node *holder, uint32_t function, uint32_t flags) {
    struct arena_node *child = index_find(LOAD(holder->row), function);
    if (!child && LOAD(holder->parent) & ARENA_UNINDEXED &&
        (child = search(holder, function, ARENA_VIA, flags & ARENA_VIA)))
        index_add(holder, child);
    if (child || (is_full() && !(flags & ARENA_TRUNCATED)))
        return child;
    if (!(flags & ARENA_TRUNCATED) && !runtime.settings.full_recursion &&
        is_on_path(&local.index->path, holder, function))
        flags |= ARENA_REENTRY;
    if ((child = add_node(holder, function, flags)))
        index_add(holder, child);
    return child;
}

// The node whose children are the calls, or the jumps, made from `from`.
static struct arena_node *holder_of(struct arena_node *from, bool tail) {
    bool flattened = from->parent & (tail ? ARENA_REENTRY | ARENA_TAIL : ARENA_REENTRY);
    struct arena_node *host = flattened ? tree_parent(from) : from;
    if (!tail && host->function == from->function)
        return host;
    uint32_t flags = ARENA_VIA | (tail ? ARENA_TAIL : 0);
    struct arena_node *via = search(host, from->function, ARENA_VIA | ARENA_TAIL, flags);
    return via ? via : add_node(host, from->function, flags);
}

// The same past the budget, where a call keeps its caller and no more of its path.
static struct arena_node *truncated_holder_of(const struct arena_node *from) {
    struct arena_thread *thread = local.thread;
    if (!thread->truncated) {
        struct arena_node *node = add_node(&process_nodes[thread->root], 0, ARENA_TRUNCATED);
        if (!node)
            return NULL;
        thread->truncated = number_of(node);
    }
    return child_of(&process_nodes[thread->truncated],
                    from->function ? from->function : ARENA_NO_CALLER, ARENA_TRUNCATED | ARENA_VIA);
}

// Lets the stubs take the same step by themselves.
static void share_row(struct arena_node *from, const struct arena_node *holder, bool tail) {
    if (from == nowhere())
        return;
    if (tail)
        from->tail_row = holder->row ? holder->row : EMPTY_TAIL_ROW;
    else if (holder != from)
        from->row = holder->row;
    index_refresh(from);
}

struct arena_node *tree_step(struct arena_node *from, uint32_t function, bool tail) {
    struct arena_node *holder = NULL, *child;
    if (from != nowhere() && !(from->parent & ARENA_TRUNCATED)) {
        holder = holder_of(from, tail);
        if (holder && (child = child_of(holder, function, tail ? ARENA_TAIL : 0))) {
            share_row(from, holder, tail);
            return child;
        }
        if (!(from->parent & ARENA_CUT))
            OWN_OR(from->parent, ARENA_CUT);
    }
    struct arena_node *truncated = truncated_holder_of(from);
    if (!truncated || !(child = child_of(truncated, function, ARENA_TRUNCATED))) {
        FETCH_ADD(runtime.arena->lost_events, 1);
        return nowhere();
    }
    share_row(from, holder ? holder : truncated, tail);
    return child;
}
