#include "profile/plan9/reader.h"

#include "base/arithmetic.h"
#include "base/big_endian.h"
#include "base/file.h"
#include "profile/plan9/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAGIC_SIZE = sizeof PLAN9_MAGIC - 1,
    HEADER_SIZE = MAGIC_SIZE + 1 + 8,
    RECORD_SIZE = 20,
    OLD_RECORD_SIZE = 16,
    OLD_TICKS_PER_SECOND = 1000,
    MOST_BYTES = HEADER_SIZE + PLAN9_MOST_RECORDS * RECORD_SIZE,
};

static bool read_start(bytes_t *bytes, const char *path, size_t size, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = (descriptor >= 0 && read_until(descriptor, bytes, size)) ||
              fail(error, "cannot read %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

static bool has_header(const bytes_t *file) {
    return file->count >= MAGIC_SIZE && !memcmp(file->items, PLAN9_MAGIC, MAGIC_SIZE);
}

// The older format starts with the root: any child, then no sibling, no pc and no count.
static bool starts_with_root(const bytes_t *file) {
    static const uint8_t rest[10] = {0xff, 0xff};
    return file->count >= 2 + sizeof rest && !memcmp(file->items + 2, rest, sizeof rest);
}

bool plan9_recognise(const char *path) {
    struct stat status;
    struct error ignored;
    bytes_t start = {0};
    bool recognised = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                      read_start(&start, path, HEADER_SIZE, &ignored) &&
                      (has_header(&start) || starts_with_root(&start));
    VEC_FREE(start);
    return recognised;
}

static uint32_t link_at(const uint8_t *bytes) {
    uint32_t link = (uint32_t)big_endian_get(bytes, 2);
    return link == PLAN9_NO_LINK ? NONE : link;
}

static bool decode_records(struct plan9_tree *tree, const uint8_t *at, size_t size, size_t each,
                           const char *path, struct error *error) {
    if (size > PLAN9_MOST_RECORDS * each)
        return fail(error,
                    "%s has over %d records, which its 16-bit links cannot reach; record "
                    "it again with profsize=%d",
                    path, PLAN9_MOST_RECORDS, PLAN9_MOST_RECORDS);
    if (!size || size % each)
        return fail(error, "%s is cut short in record %zu; copy it again", path, size / each);
    for (const uint8_t *end = at + size; at < end; at += each) {
        uint64_t time = big_endian_get(at + 12, each - 12);
        VEC_PUSH(tree->nodes, (struct plan9_node){
                                  .down = link_at(at),
                                  .right = link_at(at + 2),
                                  .pc = big_endian_get(at + 4, 4),
                                  .calls = big_endian_get(at + 8, 4),
                                  .ticks = each == RECORD_SIZE ? (int64_t)time : (int32_t)time,
                              });
    }
    return true;
}

static bool decode(struct plan9_tree *tree, const bytes_t *file, const char *path,
                   struct error *error) {
    if (!has_header(file)) {
        tree->ticks_per_second = OLD_TICKS_PER_SECOND;
        return decode_records(tree, file->items, file->count, OLD_RECORD_SIZE, path, error);
    }
    if (file->count < HEADER_SIZE)
        return fail(error, "%s is cut short in its header; copy it again", path);
    if (file->items[MAGIC_SIZE] != PLAN9_VERSION)
        return fail(error,
                    "%s has the unknown version %d; tare reads version %d of 9front's format", path,
                    file->items[MAGIC_SIZE], PLAN9_VERSION);
    tree->ticks_per_second = big_endian_get(file->items + MAGIC_SIZE + 1, 8);
    if (!tree->ticks_per_second)
        return fail(error,
                    "%s has a zero frequency, so its times mean nothing; record it on a "
                    "machine with a cycle counter",
                    path);
    return decode_records(tree, file->items + HEADER_SIZE, file->count - HEADER_SIZE, RECORD_SIZE,
                          path, error);
}

// Where no link leads to the root and none to a record that another does, no walk can loop.
static bool check_links(const struct plan9_tree *tree, const char *path, struct error *error) {
    size_t count = tree->nodes.count;
    bool *linked = zeroed(count, sizeof *linked), ok = true;
    linked[0] = true;
    for (size_t at = 0; ok && at < 2 * count; at++) {
        size_t record = at / 2;
        uint32_t link = at % 2 ? tree->nodes.items[record].right : tree->nodes.items[record].down;
        if (link == NONE)
            continue;
        if (link >= count)
            ok = fail(error,
                      "%s has an index out of range: record %zu links to %u of %zu; it is "
                      "cut short or damaged",
                      path, record, link, count);
        else if (linked[link])
            ok = fail(error,
                      "%s has a cyclic link: record %zu leads to %u a second time; it is "
                      "damaged",
                      path, record, link);
        else
            linked[link] = true;
    }
    free(linked);
    return ok;
}

static void name_functions(struct plan9_tree *tree, struct profile *profile,
                           const struct symbols *symbols) {
    struct map known = {0};
    for (size_t i = 1; i < tree->nodes.count; i++) {
        struct plan9_node *node = &tree->nodes.items[i];
        const struct symbol *symbol = symbols_find(symbols, node->pc);
        struct function function = {.address = symbol ? symbol->address : node->pc};
        uint32_t *index = map_at(&known, function.address, 0);
        if (*index == NONE) {
            char unknown[sizeof "#ffffffff"];
            snprintf(unknown, sizeof unknown, "#%" PRIx32, (uint32_t)node->pc);
            function.symbol = profile_text(profile, symbol ? symbol->name : unknown);
            *index = (uint32_t)VEC_PUSH(profile->functions, function);
        }
        node->function = *index;
    }
    tree->functions = profile->functions.count;
    map_free(&known);
}

static void add_nodes(struct profile *profile, const struct plan9_tree *tree) {
    plan9_walk_t walk = plan9_walk(tree, PLAN9_OLDEST_FIRST);
    size_t uneven = 0;
    VEC_PUSH(profile->nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
    VEC_EACH (step, walk) {
        uneven += plan9_callees(tree, step->node) > plan9_total(tree, step->node);
        VEC_PUSH(profile->nodes, (struct node){
                                     .parent = step->parent == NONE ? 0 : step->parent + 1,
                                     .function = tree->nodes.items[step->node].function,
                                     .caller = NONE,
                                     .flags = step->reentry ? NODE_REENTRY : 0,
                                     .calls = tree->nodes.items[step->node].calls,
                                     .self = plan9_self(tree, step->node),
                                 });
    }
    if (uneven)
        profile_note(profile,
                     "%zu records have less time than their callees, as after a longjmp; "
                     "their self time counts as zero.",
                     uneven);
    if (walk.count + 1 < tree->nodes.count)
        profile_note(profile, "%zu records are not linked into the tree and were left out.",
                     tree->nodes.count - walk.count - 1);
    VEC_FREE(walk);
}

static void describe_run(struct profile *profile, const struct plan9_tree *tree,
                         const char *program) {
    const char *name = profile_text(profile, basename(program));
    uint32_t reached = (uint32_t)profile->functions.count;
    profile->command = profile_text(profile, program);
    profile->clock = PROFILE_TICKS;
    profile->complete = true;
    profile->ticks_per_second = tree->ticks_per_second;
    profile->wall_ns = scale(plan9_callees(tree, 0), 1000000000, tree->ticks_per_second);
    VEC_PUSH(profile->modules,
             (struct module){.path = profile->command, .functions = reached, .probed = reached});
    VEC_PUSH(
        profile->processes,
        (struct process){.name = name, .command = profile->command, .end_ns = profile->wall_ns});
    VEC_PUSH(profile->threads, (struct thread){.type = name, .end_ns = profile->wall_ns});
}

bool plan9_read(struct plan9_tree *tree, struct profile *profile, const char *path,
                const char *program, struct error *error) {
    *tree = (struct plan9_tree){0};
    *profile = (struct profile){0};
    bytes_t file = {0};
    struct symbols symbols = {0};
    bool ok = read_start(&file, path, MOST_BYTES + 1, error) && decode(tree, &file, path, error) &&
              check_links(tree, path, error) && symbols_read(&symbols, program, error);
    if (ok) {
        name_functions(tree, profile, &symbols);
        add_nodes(profile, tree);
        describe_run(profile, tree, program);
    } else {
        VEC_FREE(tree->nodes);
    }
    symbols_free(&symbols);
    VEC_FREE(file);
    return ok;
}
