#include "code/worklist.h"

void worklist_add(struct worklist *work, uint32_t chunk) {
    struct station *station = &work->stations[chunk];
    if (station->queued)
        return;
    station->queued = true;
    station->next = NONE;
    *(work->head == NONE ? &work->head : &work->stations[work->tail].next) = chunk;
    work->tail = chunk;
}

struct worklist worklist_begin(const struct code *code, const edges_t *edges,
                               enum direction direction) {
    struct worklist work = {.edges = edges,
                            .stations = zeroed(code->chunks.count, sizeof *work.stations),
                            .next_edges = zeroed(edges->count, sizeof *work.next_edges),
                            .head = NONE};
    for (uint32_t chunk = 0; chunk < code->chunks.count; chunk++)
        work.stations[chunk].first_edge = NONE;
    for (uint32_t i = 0; i < edges->count; i++) {
        const struct edge *edge = &edges->items[i];
        if (edge->to == NONE)
            continue;
        struct station *start = &work.stations[direction == ALONG_EDGES ? edge->from : edge->to];
        work.next_edges[i] = start->first_edge;
        start->first_edge = i;
    }
    return work;
}

uint32_t worklist_take(struct worklist *work) {
    uint32_t chunk = work->head;
    if (chunk == NONE) {
        free(work->stations);
        free(work->next_edges);
    } else {
        work->stations[chunk].queued = false;
        work->head = work->stations[chunk].next;
    }
    return chunk;
}

void spread_trait(struct code *code, const edges_t *edges, enum direction direction,
                  bool *(*trait)(struct chunk *)) {
    struct worklist work = worklist_begin(code, edges, direction);
    VEC_EACH (chunk, code->chunks)
        if (*trait(chunk))
            worklist_add(&work, chunk_number(code, chunk));
    for (uint32_t chunk; (chunk = worklist_take(&work)) != NONE;) {
        EACH_EDGE (edge, work, chunk) {
            uint32_t next = direction == ALONG_EDGES ? edge->to : edge->from;
            if (!*trait(&code->chunks.items[next]))
                worklist_add(&work, next);
            *trait(&code->chunks.items[next]) = true;
        }
    }
}
