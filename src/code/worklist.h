// Spreads a fact from chunk to chunk, in time proportional to the edges however long their chains.
#ifndef TARE_CODE_WORKLIST_H
#define TARE_CODE_WORKLIST_H

#include "code/code.h"

enum direction { ALONG_EDGES, AGAINST_EDGES };

struct worklist {
    const edges_t *edges;
    struct station {
        uint32_t first_edge, next; // the next in the queue
        bool queued;
    } * stations;         // for each chunk
    uint32_t *next_edges; // for each edge, another that is taken from the same chunk
    uint32_t head, tail;
};

struct worklist worklist_begin(const struct code *code, const edges_t *edges,
                               enum direction direction);
void worklist_add(struct worklist *work, uint32_t chunk);

// NONE once nothing is queued, and the list is then freed.
uint32_t worklist_take(struct worklist *work);

static inline const struct edge *worklist_edge(const struct worklist *work, uint32_t number) {
    return number == NONE ? NULL : &work->edges->items[number];
}

// The edges that lead on from a chunk, in the list's direction.
#define EACH_EDGE(each, work, chunk)                                                               \
    for (const struct edge *each = worklist_edge(&(work), (work).stations[chunk].first_edge);      \
         each; each = worklist_edge(&(work), (work).next_edges[each - (work).edges->items]))

// Gives a trait to every chunk that the edges lead to from one that has it.
void spread_trait(struct code *code, const edges_t *edges, enum direction direction,
                  bool *(*trait)(struct chunk *));

#endif
