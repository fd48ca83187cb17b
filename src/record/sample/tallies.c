#include "record/sample/tallies.h"

#include "record/catalogue.h"

#include <string.h>

struct naming {
    struct recorder *recorder;
    struct profile *profile;
    const struct spot *spots;
    struct line_sample *lines; // for each spot, its line and its function
    struct map function_of, node_of, wait_of, line_of;
};

struct tally *tally_for(struct tallies *tallies, uint32_t root, uint32_t spot) {
    return ROW_AT(map_at(&tallies->row_of, root, spot), tallies->rows,
                  (struct tally){.root = root, .spot = spot});
}

void tallies_clear(struct tallies *tallies) {
    VEC_FREE(tallies->rows);
    map_free(&tallies->row_of);
}

// A file that has probes in some process has its row already.
static uint32_t module_of(const struct naming *naming, const struct code_file *file,
                          const struct symbolizer *symbolizer) {
    const struct planned *planned;
    for (size_t i = 0; (planned = catalogue_at(naming->recorder, i)); i++)
        if (planned->device == file->status.st_dev && planned->inode == file->status.st_ino)
            return planned->module;
    struct profile *profile = naming->profile;
    return (uint32_t)VEC_PUSH(
        profile->modules,
        (struct module){.path = profile_text(profile, file->path),
                        .build_id = profile_text(
                            profile, symbolizer ? symbolizer_build_id(symbolizer) : NULL)});
}

static struct symbolizer *open_atlas(struct profile *profile, const struct code_file *file) {
    struct error error = {"its file cannot be read, or has changed"};
    struct stat now;
    bool intact = fstat(file->descriptor, &now) == 0 &&
                  memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0;
    struct symbolizer *symbolizer = intact ? reading_finish(file->reading, &error) : NULL;
    if (!symbolizer && *file->path == '/')
        profile_note(profile, "The samples in %s have no functions: %s.", basename(file->path),
                     error.text);
    return symbolizer;
}

static struct line_sample line_of(struct naming *naming, uint32_t module, struct site site) {
    struct profile *profile = naming->profile;
    const struct function *function =
        ROW_AT(map_at(&naming->function_of, module, site.address), profile->functions,
               (struct function){.symbol = profile_text(profile, site.symbol),
                                 .file = profile_text(profile, site.declared.file),
                                 .line = site.declared.line,
                                 .address = site.address,
                                 .module = module});
    return (struct line_sample){.file = profile_text(profile, site.here.file),
                                .line = site.here.line,
                                .inlined = profile_text(profile, site.inlined),
                                .function = (uint32_t)(function - profile->functions.items)};
}

// Without an symbolizer, all of a file is one function.
static void name_spots(struct naming *naming, const struct places *places, uint32_t index) {
    const struct code_file *file = &places->files.items[index];
    struct symbolizer *symbolizer = open_atlas(naming->profile, file);
    uint32_t module = module_of(naming, file, symbolizer);
    VEC_EACH (spot, places->spots)
        if (spot->file == index)
            naming->lines[spot - places->spots.items] =
                line_of(naming, module,
                        symbolizer ? symbolizer_find(symbolizer, spot->offset)
                                   : (struct site){.symbol = basename(file->path)});
    if (symbolizer)
        symbolizer_close(symbolizer);
}

static void add_line(struct naming *naming, struct line_sample line, const struct tally *tally) {
    uint64_t texts = text_hash(line.file ? line.file : "") + (uintptr_t)line.inlined;
    struct line_sample *row =
        ROW_AT(map_at(&naming->line_of, (uint64_t)line.function << 32 | line.line, texts),
               naming->profile->lines, line);
    row->samples += tally->samples;
    row->ns += tally->ns[OS_RUNNING];
}

static uint64_t in_ticks(const struct recorder *recorder, uint64_t ns) {
    return recorder->settings.ticks ? clock_to_ticks(&recorder->clock, ns) : ns;
}

// A path is short: it starts where the program called the C runtime, if it did.
static uint32_t node_for(struct naming *naming, uint32_t root, uint32_t spot) {
    if (!spot)
        return root;
    struct profile *profile = naming->profile;
    struct node blank = {.parent = node_for(naming, root, naming->spots[spot - FIRST_SPOT].caller),
                         .function = naming->lines[spot - FIRST_SPOT].function,
                         .caller = NONE};
    for (uint32_t above = blank.parent; above != root; above = profile->nodes.items[above].parent)
        blank.flags |= profile->nodes.items[above].function == blank.function ? NODE_REENTRY : 0;
    profile->functions.items[blank.function].flags |= FUNCTION_UNCOUNTED;
    const struct node *node =
        ROW_AT(map_at(&naming->node_of, blank.parent, blank.function), profile->nodes, blank);
    return (uint32_t)(node - profile->nodes.items);
}

static void add_time(struct naming *naming, const struct tally *tally) {
    struct profile *profile = naming->profile;
    uint32_t index = node_for(naming, tally->root, tally->spot);
    struct node *node = &profile->nodes.items[index];
    node->samples += tally->samples;
    node->self += in_ticks(naming->recorder, tally->ns[OS_RUNNING]);
    for (enum os_state state = OS_RUNNABLE; state < OS_STATES; state++) {
        if (!tally->ns[state] || profile->clock > PROFILE_TICKS)
            continue;
        node->self += in_ticks(naming->recorder, tally->ns[state]);
        node->waiting += in_ticks(naming->recorder, tally->ns[state]);
        ROW_AT(map_at(&naming->wait_of, index, state), profile->waits,
               (struct wait){index, state, 0})
            ->ns += tally->ns[state];
    }
}

// Samples without a line stay, so that the shares of the rest are true; but not by themselves.
static void drop_lines_if_none_is_known(struct recorder *recorder) {
    struct profile *profile = &recorder->profile;
    VEC_EACH (line, profile->lines)
        if (line->file)
            return;
    if (profile->lines.count)
        profile_note(profile, "No sample has a source line; for those, compile with -g.");
    profile->lines.count = 0;
}

void tallies_harvest(struct recorder *recorder, const struct places *places,
                     const struct tallies *tallies) {
    struct profile *profile = &recorder->profile;
    struct naming naming = {.recorder = recorder,
                            .profile = profile,
                            .spots = places->spots.items,
                            .lines = zeroed(places->spots.count, sizeof *naming.lines)};
    VEC_EACH (function, profile->functions)
        *map_at(&naming.function_of, function->module, function->address) =
            (uint32_t)(function - profile->functions.items);
    bool *sampled = zeroed(places->files.count, sizeof *sampled);
    VEC_EACH (tally, tallies->rows)
        for (uint32_t spot = tally->spot; spot; spot = naming.spots[spot - FIRST_SPOT].caller)
            sampled[naming.spots[spot - FIRST_SPOT].file] = true;
    for (uint32_t file = 0; file < places->files.count; file++)
        if (sampled[file])
            name_spots(&naming, places, file);
    VEC_EACH (tally, tallies->rows) {
        struct line_sample line = naming.lines[tally->spot - FIRST_SPOT];
        if (tally->ns[OS_RUNNING])
            add_line(&naming, line, tally);
        if (tally->root != NONE)
            add_time(&naming, tally);
    }
    drop_lines_if_none_is_known(recorder);
    free(sampled);
    free(naming.lines);
    map_free(&naming.function_of);
    map_free(&naming.node_of);
    map_free(&naming.wait_of);
    map_free(&naming.line_of);
}
