// The heap's part of the file. As in sections.c, new fields go at a record's end.
#include "model/heap.h"

#include "model/sections.h"

static void code_sizes(struct codec *codec, struct heap_sizes *sizes) {
    code_index(codec, &sizes->root, codec->profile->nodes.count);
    code_index(codec, &sizes->size_class, SIZE_CLASSES);
    code_u64(codec, &sizes->allocations);
    code_u64(codec, &sizes->bytes);
}

static void code_point(struct codec *codec, struct heap_point *point) {
    code_index(codec, &point->process, codec->profile->processes.count);
    code_u64(codec, &point->ns);
    code_u64(codec, &point->bytes);
}

static void code_mapping(struct codec *codec, struct heap_mapping *mapping) {
    code_index(codec, &mapping->node, codec->profile->nodes.count);
    code_u64(codec, &mapping->calls);
    code_u64(codec, &mapping->bytes);
}

void code_heap_sections(struct codec *codec) {
    struct heap *heap = &codec->profile->heap;
    CODE_SECTION(codec, "heap sizes", heap->sizes, code_sizes);
    CODE_SECTION(codec, "heap timeline", heap->timeline, code_point);
    CODE_SECTION(codec, "mappings", heap->mappings, code_mapping);
}

void heap_free(struct heap *heap) {
    VEC_FREE(heap->sizes);
    VEC_FREE(heap->timeline);
    VEC_FREE(heap->mappings);
}
