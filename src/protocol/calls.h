// What the runtime keeps of single calls: the inside of the slowest, their arguments, and the
// latest of those that are traced. These tables end the arena.
#ifndef TARE_PROTOCOL_CALLS_H
#define TARE_PROTOCOL_CALLS_H

#include "protocol/arena.h"
#include "protocol/timing.h"

enum {
    CALL_LEVELS = 4, // of timed calls inside each other; deeper ones have no tree or arguments
    CALL_BLOCK_SIZE = 4096,
    CALL_BLOCKS = 1 << 16,
    BLOCK_PARTS = 170,
    NODE_LISTS = 8, // for each thread
    LISTED_NODES = 1 << 13,
    INTEGER_ARGUMENTS = 6,
    REAL_ARGUMENTS = 8,
    STACK_ARGUMENTS = 16,
    STRING_ARGUMENT_SIZE = 512,
    CALL_IMAGES = 1 << 16,
};

enum call_choice { CHOICE_TIMED = 1 << 0, CHOICE_TRACED = 1 << 1 };

struct node_figures {
    uint64_t calls, ticks;
};

// What one call added to a node.
struct arena_part {
    uint32_t node;
    struct node_figures added;
};

struct part_block {
    uint32_t next;
    struct arena_part parts[BLOCK_PARTS];
};

// libstdc++'s std::string. The text of a short one follows, and of another its capacity.
struct string_object {
    uint64_t text, length;
};

// The runtime knows no types, so it keeps every place where an argument may be, and what each
// integer register points to. Where that looks like a string_object, its text is put after it.
struct argument_block {
    uint64_t integers[INTEGER_ARGUMENTS], reals[REAL_ARGUMENTS], stack[STACK_ARGUMENTS];
    uint32_t stack_size, sizes[INTEGER_ARGUMENTS]; // how much could be read
    uint32_t object_text_sizes[INTEGER_ARGUMENTS];
    char pointees[INTEGER_ARGUMENTS][sizeof(struct string_object) + STRING_ARGUMENT_SIZE];
};

union call_block {
    struct part_block parts;
    struct argument_block arguments;
    char bytes[CALL_BLOCK_SIZE];
};

// Goes with the entry of arena_thread.slowest that has the same place and the same start.
struct arena_detail {
    uint64_t start; // 0 while it is written
    uint64_t end;
    uint32_t first_parts, part_count; // no parts means no tree
    uint32_t arguments, has_arguments;
};

struct running_call {
    uint64_t start; // or 0
    uint32_t node, arguments;
};

// Each comes before those below it, and `end` is the place after the last of them. Children that
// are newer than `last_child` are not in the list.
struct listed_node {
    uint32_t node, last_child, end;
};

// See runtime/calls/changes.c.
struct node_list {
    uint32_t top, blocks, count;
    uint32_t looks; // at nodes that it lacks
};

// Blocks are never freed: they stay with the entry, for the next thread that has it.
struct call_thread {
    struct running_call open[CALL_LEVELS];
    struct arena_detail details[SLOWEST_CALLS];
    struct node_list lists[NODE_LISTS];
    uint32_t trace; // the first of its ring's blocks
    uint64_t traced;
    uint64_t first_traced; // the recorder's: how many came before the last reset
};

struct call_node {
    uint32_t function; // the node's, once the rest has been worked out
    uint8_t level;     // how many timed calls it lies inside
    uint8_t is_timed;
    uint8_t trace;          // TRACE_KEPT and its kin
    uint64_t settled_calls; // its calls, plus one, when `seen` was last right for all below it
};

struct call_tables {
    uint32_t blocks_used;
    uint32_t stopped_copying;         // of arguments, in a program that has entered a sandbox
    uint32_t lacks_exits;             // some function is PLAN_TIMED_WITHIN
    uint32_t ended_at_jump;           // and a timed call was cut short for that
    uint32_t ended_at_switch;         // a call was ended from what may be another stack
    uint32_t full;                    // a block was wanted, and there was none
    uint8_t choices[ARENA_FUNCTIONS]; // where calls are traced
    uint8_t may_copy[CALL_IMAGES];    // by the program's number: no sandbox forbids it
    struct call_thread threads[ARENA_THREADS];
    _Alignas(CALL_BLOCK_SIZE) union call_block blocks[CALL_BLOCKS];
    struct call_node nodes[]; // and then call_figures_seen
};

static inline size_t call_tables_size(const struct arena_settings *settings) {
    size_t node_size = sizeof(struct call_node) + CALL_LEVELS * sizeof(struct node_figures);
    size_t size = sizeof(struct call_tables) + arena_node_count(settings) * node_size;
    return settings->call_details ? (size / CALL_BLOCK_SIZE + 2) * CALL_BLOCK_SIZE : 0;
}

static inline struct call_tables *call_tables(struct arena *arena,
                                              const struct arena_settings *settings) {
    size_t start = arena_size(settings) - call_tables_size(settings) + CALL_BLOCK_SIZE - 1;
    return (struct call_tables *)((char *)arena + start / CALL_BLOCK_SIZE * CALL_BLOCK_SIZE);
}

// By node. The recorder clears these and `nodes` when it takes a process's nodes back.
static inline struct node_figures *call_figures_seen(struct call_tables *tables,
                                                     const struct arena_settings *settings,
                                                     unsigned level) {
    size_t count = arena_node_count(settings);
    return (struct node_figures *)&tables->nodes[count] + level * count;
}

enum {
    TRACE_BLOCKS = TRACE_CALLS * sizeof(struct arena_traced_call) / CALL_BLOCK_SIZE,
    LIST_BLOCKS = LISTED_NODES * sizeof(struct listed_node) / CALL_BLOCK_SIZE,
};

_Static_assert(sizeof(struct call_node) == 1 << CALL_NODE_BITS, "assembly reads nodes");
_Static_assert(sizeof(union call_block) == CALL_BLOCK_SIZE, "blocks are of one size");

#endif
