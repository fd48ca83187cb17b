#include "unwind/space.h"

#include "base/now.h"
#include "process/mapping_query.h"
#include "process/task.h"
#include "process/tracee.h"
#include "unwind/machine.h"

#include <string.h>

enum {
    LONGEST_TRUST = 100 * MILLISECOND, // in mappings that seem not to have changed
    REST = 50,                         // between two readings, as a multiple of what one costs
};

// An executable mapping.
struct region {
    struct mapping mapping;
    bool examined;
    struct code_file *file;
    const struct plan *plan; // where it holds stubs
    uint64_t module;         // where the module lies that they are for
};

static int locate(const void *key, const void *item) {
    const uint64_t *address = key;
    const struct region *region = item;
    return *address < region->mapping.start ? -1 : *address >= region->mapping.end;
}

static struct region *region_at(const struct address_space *space, uint64_t address) {
    return space->regions.count ? bsearch(&address, space->regions.items, space->regions.count,
                                          sizeof *space->regions.items, locate)
                                : NULL;
}

static void forget_sites(struct address_space *space) {
    VEC_EACH (site, space->sites)
        free(*site);
    VEC_FREE(space->sites);
    map_free(&space->site_at);
}

static void forget_regions(struct address_space *space) {
    VEC_EACH (region, space->regions)
        free(region->mapping.path);
    VEC_FREE(space->regions);
}

static bool is_same(const struct mapping *a, const struct mapping *b) {
    return a->start == b->start && a->end == b->end && a->offset == b->offset &&
           a->inode == b->inode && strcmp(a->path, b->path) == 0;
}

// What is known of a region stays, and so do the sites unless a region that had some has changed.
static void adopt(struct address_space *space, const mappings_t *mappings) {
    struct address_space before = {.regions = space->regions};
    size_t examined = 0;
    VEC_EACH (region, before.regions)
        examined += region->examined;
    memset(&space->regions, 0, sizeof space->regions);
    VEC_EACH (mapping, *mappings) {
        if (!mapping->executable)
            continue;
        const struct region *old = region_at(&before, mapping->start);
        struct region region = old && is_same(&old->mapping, mapping) ? *old : (struct region){0};
        examined -= region.examined;
        region.mapping = *mapping;
        region.mapping.path = text_of("%s", mapping->path);
        VEC_PUSH(space->regions, region);
    }
    forget_regions(&before);
    if (examined)
        forget_sites(space);
}

void space_update(struct address_space *space, uint32_t tid, uint64_t at_ns, uint64_t address) {
    if (space->frozen || at_ns < space->read_ns)
        return;
    uint64_t age = at_ns - space->read_ns;
    if (region_at(space, address) &&
        (age < space->read_cost_ns * REST || (!space->stale && age < LONGEST_TRUST)))
        return;
    uint64_t start = now_ns(), hash = mapping_query_code_hash(tid);
    if (hash && hash == space->read_hash) {
        space->read_ns = start;
        space->stale = false;
        return;
    }
    mappings_t mappings = mappings_read(tid);
    if (mappings.count) { // a process that has just ended has none
        adopt(space, &mappings);
        space->read_ns = start;
        space->read_hash = hash;
        space->read_cost_ns = now_ns() - start;
        if (space->read_cost_ns > LONGEST_TRUST / REST) // as when the reader was preempted
            space->read_cost_ns = LONGEST_TRUST / REST;
        space->stale = false;
    }
    mappings_free(&mappings);
}

// Some runtimes map their generated code from a file in memory.
static bool may_be_generated(const char *path) {
    static const char *const starts[] = {"/memfd:", "/dev/", "/anon_hugepage", "/SYSV",
                                         "[anon",   "[heap", "[stack"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void examine(struct address_space *space, uint32_t tid, struct region *region) {
    const struct mapping *mapping = &region->mapping;
    char byte; // the process may have ended, and stubs cannot then be told from generated code
    region->examined =
        *mapping->path || !space->find_block || tracee_read((pid_t)tid, mapping->start, &byte, 1);
    if (*mapping->path)
        region->file = code_file_mapped(space->files, tid, mapping);
    else if (space->find_block)
        region->plan = space->find_block(space->context, tid, mapping->start, &region->module);
    if (region->file && !region->file->is_elf && may_be_generated(mapping->path))
        region->file = NULL;
}

static struct code_site site_in_file(const struct region *region, uint64_t address) {
    struct code_file *file = region->file;
    struct code_site site = {.kind = strstr(file->path, "tare-runtime") ? CODE_RUNTIME : CODE_FILE,
                             .place = {.file = file},
                             .address = address};
    uint64_t offset = address - region->mapping.start + region->mapping.offset;
    uint32_t own = file->is_elf ? image_code_address(&file->image, (uint32_t)offset) : NONE;
    if (own != NONE) {
        site.place = (struct code_place){file, own, code_file_function(file, own)};
        site.rule = rule_at(file, own);
    }
    return site;
}

static struct code_site site_in_stub(struct address_space *space, uint32_t tid,
                                     const struct region *region, uint64_t address) {
    const struct plan_origin *origin = origin_at(region->plan, address - region->mapping.start);
    uint64_t own = origin ? region->module + origin->address : 0;
    struct region *module = region_at(space, own);
    if (module && !module->examined)
        examine(space, tid, module);
    if (!origin || !module || !module->file)
        return (struct code_site){.kind = CODE_RUNTIME, .address = address};
    struct code_site site = site_in_file(module, own);
    site.kind = origin->resumes ? CODE_FILE : CODE_PROBE;
    site.lowered = origin->lowered;
    return site;
}

struct code_site *space_site(struct address_space *space, uint32_t tid, uint64_t address) {
    uint32_t index = map_get(&space->site_at, address, 0);
    if (index != NONE)
        return space->sites.items[index];
    struct region *region = region_at(space, address);
    if (!region)
        return NULL;
    if (!region->examined)
        examine(space, tid, region);
    if (!region->examined)
        return NULL;
    struct code_site *site = zeroed(1, sizeof *site);
    *site = region->plan   ? site_in_stub(space, tid, region, address)
            : region->file ? site_in_file(region, address)
                           : (struct code_site){.kind = CODE_GENERATED,
                                                .place = {NULL, address, NONE},
                                                .address = address};
    *map_at(&space->site_at, address, 0) = (uint32_t)VEC_PUSH(space->sites, site);
    return site;
}

static bool read_place(struct code_place place, uint8_t *bytes, uint32_t size) {
    return place.file && place.file->is_elf &&
           image_read(&place.file->image, (uint32_t)place.address, bytes, size);
}

bool space_read_code(struct address_space *space, uint32_t tid, uint64_t address, uint8_t *bytes,
                     uint32_t size) {
    const struct code_site *site = space_site(space, tid, address);
    return (site && read_place(site->place, bytes, size)) ||
           (site && tracee_read((pid_t)tid, address, bytes, size));
}

static bool is_in_section(const struct code_file *file, uint64_t address, const char *prefix) {
    VEC_EACH (section, file->image.sections)
        if (span_holds(section->span, (uint32_t)address))
            return strncmp(section->name, prefix, strlen(prefix)) == 0;
    return false;
}

// `site` is anywhere in the module that has the entry.
static uint64_t read_got(uint32_t tid, const struct code_site *site, uint64_t entry) {
    uint64_t target = 0;
    if (is_in_section(site->place.file, entry - site->address + site->place.address, ".got"))
        tracee_read((pid_t)tid, entry, &target, sizeof target);
    return target;
}

static struct code_place find_target(struct address_space *space, uint32_t tid,
                                     const struct code_site *site) {
    uint8_t bytes[LONGEST_CALL], entry[PLT_ENTRY_SIZE];
    struct code_place start = site->place;
    start.address -= LONGEST_CALL - 1;
    if (site->kind != CODE_FILE || !read_place(start, bytes, sizeof bytes))
        return (struct code_place){0};
    struct branch call = call_ending_at(bytes, site->address + 1);
    const struct code_site *target =
        space_site(space, tid, call.indirect ? read_got(tid, site, call.target) : call.target);
    if (target && read_place(target->place, entry, sizeof entry) &&
        is_in_section(target->place.file, target->place.address, ".plt"))
        target = space_site(space, tid, read_got(tid, target, plt_slot(entry, target->address)));
    bool is_function =
        target && target->kind != CODE_RUNTIME && target->place.file &&
        (target->place.address == target->place.function || target->place.function == NONE) &&
        !is_in_section(target->place.file, target->place.address, ".plt");
    return is_function ? target->place : (struct code_place){0};
}

struct code_place space_call_target(struct address_space *space, uint32_t tid,
                                    struct code_site *site) {
    if (!site->target_sought)
        site->target = find_target(space, tid, site);
    site->target_sought = true;
    return site->target;
}

uint64_t space_stack_start(struct address_space *space, uint32_t tid) {
    if (!space->stack_start && !space->frozen)
        space->stack_start = task_stat_field(tid, STAT_STACK_START);
    return space->stack_start;
}

void space_free(struct address_space *space) {
    forget_sites(space);
    forget_regions(space);
}
