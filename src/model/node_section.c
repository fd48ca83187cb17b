// The nodes may be millions, so they have a writer of their own.
#include "model/sections.h"

enum {
    NODE_FIELDS = 9,
    LONGEST_NODE = 1 + NODE_FIELDS * LONGEST_NUMBER,
    // In a larger tree nearly all nodes stay without time, however long the run.
    MOST_PADDED_NODES = 100000,
};

_Static_assert((int)LONGEST_NODE < MORE, "a node's length takes one byte");

static void read_node(struct codec *codec, struct node *node) {
    const struct profile *profile = codec->profile;
    code_require(codec, profile->ticks_per_second, "the clock's frequency is zero");
    code_index_or_none(codec, &node->parent, (size_t)(node - profile->nodes.items));
    code_index_or_none(codec, &node->function, profile->functions.count);
    code_index_or_none(codec, &node->caller, profile->functions.count);
    code_u32(codec, &node->flags);
    code_u64(codec, &node->calls);
    code_u64(codec, &node->self);
    code_u64(codec, &node->overhead);
    code_u64(codec, &node->waiting);
    code_u64(codec, &node->samples);
    bool nameless = node->parent == NONE || node->flags & NODE_TRUNCATED;
    code_require(codec, nameless == (node->function == NONE), "a node has the wrong kind");
}

// An index is written plus one, which makes NONE 0. Absent fields read as 0.
static inline uint8_t *write_node(uint8_t *start, const struct node *node, size_t width) {
    uint8_t *at = start + 1;
    at += encode_number(at, node->parent + 1, 1);
    at += encode_number(at, node->function + 1, 1);
    at += encode_number(at, node->caller + 1, 1);
    at += encode_number(at, node->flags, 1);
    at += encode_number(at, node->calls, width);
    if (width > 1 || node_has_time(node)) {
        at += encode_number(at, node->self, width);
        at += encode_number(at, node->overhead, width);
        at += encode_number(at, node->waiting, width);
        at += encode_number(at, node->samples, width);
    }
    *start = (uint8_t)(at - start - 1);
    return at;
}

static void write_nodes(struct codec *codec) {
    enum { USUAL_NODE = 12, SECTION_LENGTH_WIDTH = 6 };
    const struct profile *profile = codec->profile;
    size_t count = profile->nodes.count, width = count > MOST_PADDED_NODES ? 1 : FIGURE_WIDTH;
    // The section's length is padded, or else its content would have to move.
    size_t mark = section_begin(codec, "nodes"), start = mark + SECTION_LENGTH_WIDTH;
    codec_room(codec, SECTION_LENGTH_WIDTH + LONGEST_NUMBER + count * USUAL_NODE);
    size_t size = start + encode_number(codec->output.items + start, count, 1);
    uint8_t *bytes = codec->output.items;
    for (const struct node *node = profile->nodes.items, *end = node + count; node < end; node++) {
        if (size + LONGEST_NODE > codec->output.capacity)
            bytes = VEC_RESERVE(codec->output, size + LONGEST_NODE);
        size = (size_t)(write_node(bytes + size, node, width) - bytes);
    }
    encode_number(bytes + mark, size - start, SECTION_LENGTH_WIDTH);
    codec->output.count = size;
}

void code_node_section(struct codec *codec) {
    if (codec->reading)
        CODE_SECTION(codec, "nodes", codec->profile->nodes, read_node);
    else if (codec->profile->nodes.count)
        write_nodes(codec);
}
