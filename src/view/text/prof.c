#include "view/text/prof.h"

#include "base/compare.h"
#include "profile/stacks.h"
#include "view/escape.h"

#include <inttypes.h>

struct row {
    uint32_t function;
    uint64_t ticks, calls;
};

static double seconds(const struct prof *prof, double ticks) {
    return ticks / (double)prof->tree->ticks_per_second;
}

static void print_name(const struct prof *prof, uint32_t function) {
    char *name = text_printable(frame_name(prof->analysis, function, true));
    fputs(name, prof->out);
    free(name);
}

static int costliest_first(const void *first, const void *second) {
    const struct row *a = first, *b = second;
    return COMPARE_KEYS((b->ticks, b->calls, a->function), (a->ticks, a->calls, b->function));
}

void prof_print_flat(const struct prof *prof) {
    const struct plan9_tree *tree = prof->tree;
    struct row *rows = zeroed(tree->functions, sizeof *rows);
    uint64_t all = 0;
    plan9_walk_t walk = plan9_walk(tree, PLAN9_OLDEST_FIRST);
    VEC_EACH (step, walk) {
        const struct plan9_node *node = &tree->nodes.items[step->node];
        struct row *row = &rows[node->function];
        uint64_t self = plan9_self(tree, step->node);
        *row = (struct row){node->function, row->ticks + self, row->calls + node->calls};
        all += self;
    }
    qsort(rows, tree->functions, sizeof *rows, costliest_first);
    fputs("  %       Time        Calls  Name\n", prof->out);
    for (struct row *row = rows; row < rows + tree->functions && (row->ticks || row->calls);
         row++) {
        fprintf(prof->out, "%4.1f   %.9f %8" PRIu64 "\t",
                all ? 100 * (double)row->ticks / (double)all : 0, seconds(prof, (double)row->ticks),
                row->calls);
        print_name(prof, row->function);
        putc('\n', prof->out);
    }
    VEC_FREE(walk);
    free(rows);
}

static void repeat(FILE *out, const char *text, size_t times) {
    while (times--)
        fputs(text, out);
}

static void indent(FILE *out, size_t depth, size_t tabstop) {
    size_t columns = 2 * depth;
    repeat(out, ".\t", columns / tabstop);
    if (columns % tabstop)
        fprintf(out, "%-*s", (int)(columns % tabstop), ".");
}

void prof_print_tree(const struct prof *prof, bool expand, size_t tabstop) {
    plan9_walk_t walk = plan9_walk(prof->tree, PLAN9_OLDEST_FIRST);
    uint32_t cut_below = NONE;
    VEC_EACH (step, walk) {
        const struct plan9_node *node = &prof->tree->nodes.items[step->node];
        if (step->depth > cut_below)
            continue;
        indent(prof->out, step->depth, tabstop);
        print_name(prof, node->function);
        fprintf(prof->out, ":%.9f", seconds(prof, (double)plan9_total(prof->tree, step->node)));
        if (node->calls != 1)
            fprintf(prof->out, "/%" PRIu64, node->calls);
        putc('\n', prof->out);
        cut_below = !expand && step->reentry && node->down != NONE ? step->depth : NONE;
        if (cut_below != NONE) {
            indent(prof->out, step->depth + 1, tabstop);
            fputs("...\n", prof->out);
        }
    }
    VEC_FREE(walk);
}

void prof_print_raw(const struct prof *prof) {
    plan9_walk_t walk = plan9_walk(prof->tree, PLAN9_NEWEST_FIRST);
    VEC_EACH (step, walk) {
        const struct plan9_node *node = &prof->tree->nodes.items[step->node];
        repeat(prof->out, "\t", step->depth);
        fprintf(prof->out, "%u: %" PRId64 "/%.9f/%" PRIu64 "\t", step->node, node->ticks,
                seconds(prof, (double)node->ticks), node->calls);
        print_name(prof, node->function);
        putc('\n', prof->out);
    }
    VEC_FREE(walk);
}
