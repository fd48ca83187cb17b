#include "record/sample/places.h"

#include "process/tracee.h"
#include "record/catalogue.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LAYOUT_LIFE = 100 * MILLISECOND, LONGEST_INSTRUCTION = 15, MOST_CALLERS = 16 };

struct region {
    bool examined;
    uint32_t file;
    const struct plan *plan; // where it holds stubs
    uint64_t module;         // where the module lies that they are for
};

static uint32_t file_named(struct places *places, const char *name) {
    uint32_t *index = map_at(&places->file_of, text_hash(name), 0);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(
            places->files, (struct code_file){.path = text_of("%s", name), .descriptor = -1});
    return *index;
}

static uint32_t spot_number(struct places *places, struct spot spot) {
    uint32_t *index =
        map_at(&places->spot_of, (uint64_t)spot.caller << 32 | spot.file, spot.offset);
    return (uint32_t)(ROW_AT(index, places->spots, spot) - places->spots.items) + FIRST_SPOT;
}

uint32_t spot_named(struct places *places, const char *name) {
    return spot_number(places, (struct spot){.file = file_named(places, name)});
}

// A program whose file has been deleted or replaced is still within reach; a library is not.
static int open_mapping(uint32_t tid, const struct mapping *mapping) {
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%u/exe", tid);
    if (readlink(link, program, sizeof program - 1) > 0 && strcmp(program, mapping->path) == 0)
        return open(link, O_RDONLY | O_CLOEXEC);
    return open_as(tid, AT_FDCWD, mapping->path);
}

static uint32_t file_of(struct recorder *recorder, struct places *places, uint32_t tid,
                        const struct mapping *mapping) {
    if (*mapping->path != '/')
        return file_named(places, *mapping->path ? mapping->path : "[generated code]");
    struct code_file file = {.descriptor = open_mapping(tid, mapping)};
    if (file.descriptor < 0 || fstat(file.descriptor, &file.status) != 0)
        return file_named(places, mapping->path);
    uint32_t *index = map_at(&places->file_of, text_hash(mapping->path) + file.status.st_ino,
                             (uint64_t)file.status.st_mtim.tv_sec * SECOND +
                                 (uint64_t)file.status.st_mtim.tv_nsec);
    if (*index != NONE) {
        close(file.descriptor);
        return *index;
    }
    file.path = text_of("%s", mapping->path);
    struct error ignored;
    file.is_runtime = !catalogue_wants_whole(recorder, file.path) &&
                      image_open(&file.image, file.descriptor, file.path, false, &ignored);
    file.reading = reading_begin(file.descriptor, file.path, !file.is_runtime);
    return *index = (uint32_t)VEC_PUSH(places->files, file);
}

static void find_stubs(const struct recorder *recorder, const struct layout *layout, uint32_t tid,
                       size_t index) {
    struct region *region = &layout->regions[index];
    const struct planned *planned =
        catalogue_block(recorder, tid, layout->mappings.items[index].start, &region->module);
    region->plan = planned ? planned->plan : NULL;
}

// The instruction that a stub runs a copy of, as an address in its module; NONE within a probe.
// No origin is as short as one instruction if it includes a probe.
static uint32_t origin_of(const struct plan *plan, uint64_t offset) {
    const struct plan_origin *origins = PLAN_TABLE(plan, origins);
    size_t low = 0, high = plan->origins.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (origins[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_copy = low && low < plan->origins.count &&
                   origins[low].offset - origins[low - 1].offset <= LONGEST_INSTRUCTION;
    return is_copy ? origins[low - 1].address : NONE;
}

static int locate(const void *key, const void *item) {
    const uint64_t *address = key;
    const struct mapping *mapping = item;
    return *address < mapping->start ? -1 : *address >= mapping->end;
}

static const struct mapping *code_at(const struct layout *layout, uint64_t address) {
    const struct mapping *mapping = layout->mappings.count
                                        ? bsearch(&address, layout->mappings.items,
                                                  layout->mappings.count, sizeof *mapping, locate)
                                        : NULL;
    return mapping && mapping->executable ? mapping : NULL;
}

// A process that has just ended has no mappings, and its last samples need the old ones.
static void read_layout(struct layout *layout, uint32_t tid) {
    mappings_t mappings = mappings_read(tid);
    if (!mappings.count)
        return;
    layout_free(layout);
    layout->mappings = mappings;
    layout->regions = zeroed(mappings.count, sizeof *layout->regions);
    layout->good_until_ns = now_ns() + LAYOUT_LIFE;
}

// Returns SPOT_UNKNOWN, SPOT_PROBE, or FIRST_SPOT if it has filled in the spot.
static uint32_t find_spot(struct recorder *recorder, struct places *places, struct layout *layout,
                          uint32_t tid, uint64_t address, struct spot *spot) {
    if (!layout->is_past && (now_ns() > layout->good_until_ns || !code_at(layout, address)))
        read_layout(layout, tid);
    const struct mapping *mapping = code_at(layout, address);
    if (!mapping)
        return SPOT_UNKNOWN;
    if (strcmp(mapping->path, recorder->settings.runtime_path) == 0)
        return SPOT_PROBE;
    size_t index = (size_t)(mapping - layout->mappings.items);
    struct region *region = &layout->regions[index];
    if (!region->examined) {
        *region =
            (struct region){.examined = true, .file = file_of(recorder, places, tid, mapping)};
        if (!*mapping->path && catalogue_count(recorder))
            find_stubs(recorder, layout, tid, index);
    }
    if (region->plan) {
        uint32_t origin = origin_of(region->plan, address - mapping->start);
        return origin == NONE
                   ? SPOT_PROBE
                   : find_spot(recorder, places, layout, tid, region->module + origin, spot);
    }
    *spot = (struct spot){.file = region->file};
    if (places->files.items[region->file].descriptor >= 0)
        spot->offset = (uint32_t)(address - mapping->start + mapping->offset);
    return FIRST_SPOT;
}

struct cursor {
    uint64_t address, stack_pointer, frame_pointer;
};

static uint64_t stack_word(const struct sample *moment, uint64_t address) {
    uint64_t index = (address - moment->stack_pointer) / sizeof *moment->stack;
    return index < moment->words ? moment->stack[index] : 0;
}

// Moves the cursor to the last byte of the call that led to the spot.
static bool step_out(const struct code_file *file, struct spot spot, const struct sample *moment,
                     struct cursor *cursor) {
    if (!file->is_runtime || !moment->words)
        return false;
    uint32_t address = image_code_address(&file->image, spot.offset);
    struct frame_rule rule = image_frame_rule(&file->image, address);
    if (rule.base != RULE_STACK && rule.base != RULE_FRAME)
        return false;
    uint64_t base = rule.base == RULE_STACK ? cursor->stack_pointer : cursor->frame_pointer;
    uint64_t slot = base + (uint64_t)rule.offset, returns_to = stack_word(moment, slot);
    uint64_t saved = slot - image_saved_frame_pointer(&file->image, address);
    if (saved != slot && saved >= cursor->stack_pointer) // an epilogue may have restored it
        cursor->frame_pointer = stack_word(moment, saved);
    cursor->stack_pointer = slot + sizeof returns_to;
    cursor->address = returns_to - 1;
    return returns_to;
}

uint32_t spot_at(struct recorder *recorder, struct places *places, struct layout *layout,
                 uint32_t tid, const struct sample *moment) {
    struct cursor cursor = {moment->address, moment->stack_pointer, moment->frame_pointer};
    struct spot path[MOST_CALLERS + 1];
    uint32_t number = find_spot(recorder, places, layout, tid, cursor.address, path);
    if (number != FIRST_SPOT)
        return number;
    size_t depth = 1;
    for (struct spot *last = path;
         depth < COUNT_OF(path) &&
         step_out(&places->files.items[last->file], *last, moment, &cursor) &&
         find_spot(recorder, places, layout, tid, cursor.address, ++last) == FIRST_SPOT;)
        depth++;
    for (number = SPOT_UNKNOWN; depth--;) {
        path[depth].caller = number;
        number = spot_number(places, path[depth]);
    }
    return number;
}

void layout_free(struct layout *layout) {
    mappings_free(&layout->mappings);
    free(layout->regions);
    *layout = (struct layout){0};
}
