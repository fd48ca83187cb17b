// Churns binary trees on the Boehm collector, whose pauses give a utilisation curve.
//
//     cc -O2 -pthread collector.c -ltare -lgc && ./a.out
#include <gc.h>
#include <tare.h>

enum { KEPT_DEPTH = 17, BRIEF_DEPTH = 12, ROUNDS = 1500 };

struct tree {
    struct tree *left, *right;
};

static struct tree *volatile kept;

// A pause that begins in one callback and ends in another needs the functions, not the macro.
static void on_collection(GC_EventType event) {
    static tare_span pause;
    if (event == GC_EVENT_START) {
        pause = tare_pause(tare_name("collection"));
    } else if (event == GC_EVENT_END) {
        tare_end(pause);
        TARE_GAUGE("heap bytes", GC_get_heap_size());
    }
}

static struct tree *grow(int depth) {
    struct tree *tree = GC_NEW(struct tree);
    TARE_COUNT("nodes", 1);
    if (tree && depth > 0) {
        tree->left = grow(depth - 1);
        tree->right = grow(depth - 1);
    }
    return tree;
}

int main(void) {
    GC_INIT();
    GC_set_on_collection_event(on_collection);
    tare_start();
    GC_word before = GC_get_gc_no();
    kept = grow(KEPT_DEPTH);
    for (int round = 0; round < ROUNDS; round++)
        grow(BRIEF_DEPTH);
    printf("The collector counts %lu collections.\n\n", GC_get_gc_no() - before);
    return tare_print(stdout, TARE_ALL) != 0;
}
