// A walk waits for one node after another. So the busy part of a timed function's tree is also kept
// as a list, whose nodes can be fetched ahead. What the list lacks is walked, and once that has
// cost enough the list is made again.
#include "runtime/calls/changes.h"

#include "runtime/tree/index.h"

enum {
    BUSY_SHARE = 64, // a node's children are listed if it has this fraction of the top's calls
    PATIENCE = 4 * LISTED_NODES,
    AHEAD = 8,
};

static void write_part(struct part_writer *writer, struct arena_part part) {
    if (writer->count % BLOCK_PARTS == 0 && !writer->failed) {
        writer->failed = !have_blocks(writer->all, writer->link, 1);
        writer->block = &writer->all->blocks[*writer->link].parts;
        writer->link = &writer->block->next;
    }
    if (!writer->failed)
        writer->block->parts[writer->count++ % BLOCK_PARTS] = part;
}

uint32_t changes_walk(struct node_figures *seen, uint32_t top, struct part_writer *writer) {
    const struct arena_node *nodes = process_nodes;
    uint32_t looks = 0;
    for (uint32_t at = top; at; looks++) {
        const struct arena_node *node = &nodes[at];
        uint64_t calls = node_calls(node);
        bool changed = calls != seen[at].calls;
        if (changed && writer) {
            write_part(writer, (struct arena_part){
                                   at, {calls - seen[at].calls, node->ticks - seen[at].ticks}});
            writer->failed |= (node->parent & ARENA_CUT) != 0;
        }
        seen[at] = (struct node_figures){calls, node->ticks};
        at = step(nodes, top, at, changed || node->parent & ARENA_VIA);
    }
    return looks;
}

// Returns its length, or 0 if it does not fit. Until a node's `end` is known, that leads to its
// parent.
static uint32_t make_list(struct listed_node *list, uint32_t top) {
    const struct arena_node *nodes = process_nodes;
    uint64_t busy = node_calls(&nodes[top]) / BUSY_SHARE;
    for (uint32_t count = 0, at = top, parent = 0; count < LISTED_NODES;) {
        bool opens = nodes[at].parent & ARENA_VIA || node_calls(&nodes[at]) >= busy;
        uint32_t last = count++, child = opens ? LOAD(nodes[at].last_child) : 0;
        list[last] = (struct listed_node){at, child, parent};
        for (at = child, parent = last; !at; last = parent) {
            parent = list[last].end;
            list[last].end = count;
            if (!last)
                return count;
            at = nodes[list[last].node].sibling;
        }
    }
    return 0;
}

// Returns how many nodes it had to walk.
static uint32_t scan_list(struct node_figures *seen, const struct listed_node *list, size_t count) {
    const struct arena_node *nodes = process_nodes;
    const struct row_entry *table = local.table;
    uint32_t looks = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t at = list[i].node, ahead = list[(i + AHEAD) % LISTED_NODES].node;
        __builtin_prefetch(&nodes[ahead].entry);
        __builtin_prefetch(&seen[ahead], 1);
        const struct arena_node *node = &nodes[at];
        uint64_t counted =
            count_in(table[node->entry].tagged_count) & -(uint64_t)(node->entry != 0);
        bool enters = (node->calls + counted != seen[at].calls) | ((node->parent & ARENA_VIA) != 0);
        seen[at] = (struct node_figures){node->calls + counted, node->ticks};
        if (enters & (node->last_child != list[i].last_child))
            for (uint32_t child = node->last_child; child && child != list[i].last_child;
                 child = nodes[child].sibling)
                looks += changes_walk(seen, child, NULL);
        if (!enters & (list[i].end > i + AHEAD)) // a few are quicker to look at than to skip
            i = list[i].end - 1;
    }
    return looks;
}

static struct node_list *list_for(struct call_thread *thread, uint32_t top) {
    for (struct node_list *list = thread->lists; list < thread->lists + NODE_LISTS; list++)
        if (list->top == top || (!list->top && COMPARE_AND_SWAP(list->top, 0, top)))
            return list;
    return NULL;
}

// Lists leave half of the blocks to what the user has asked for.
void changes_skip(struct call_tables *all, struct call_thread *thread, struct node_figures *seen,
                  uint32_t top) {
    struct node_list *list = list_for(thread, top);
    uint32_t looks =
        list && list->count
            ? scan_list(seen, (struct listed_node *)&all->blocks[list->blocks], list->count)
            : changes_walk(seen, top, NULL);
    if (!list || (list->looks += looks) < PATIENCE)
        return;
    list->looks = 0;
    STORE(list->count, 0);
    if (list->blocks ||
        (LOAD(all->blocks_used) < CALL_BLOCKS / 2 && have_blocks(all, &list->blocks, LIST_BLOCKS)))
        STORE(list->count, make_list((struct listed_node *)&all->blocks[list->blocks], top));
}
