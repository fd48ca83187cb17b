// A plan names the functions that it lists at once. A file's symbols are read only for the rest,
// and for lines.
#include "record/harvest/naming.h"

#include "base/compare.h"
#include "base/descriptors.h"
#include "record/catalogue.h"
#include "record/harvest/symbol_loading.h"

#include <fnmatch.h>
#include <string.h>

#define GENERATED "[generated code]"

// A range of code, and the number of its function in the catalogue.
struct listed {
    struct plan_span span;
    uint32_t function;
};

struct named_file {
    bool examined, opened;
    const struct planned *planned;
    VEC(struct listed) listed; // by address
    bool has_lines;
    uint32_t module; // in the profile, or NONE
    struct symbolizer *symbolizer;
};

struct named_point {
    bool named, located, has_no_inlining;
    struct point_name name;
    uint32_t location;
};

struct naming {
    struct recorder *recorder;
    struct profile *profile;
    struct stacks *stacks;
    struct named_file *files;
    struct named_point *points;
    struct map function_of;
    uint32_t generated_module;
};

struct naming *naming_begin(struct recorder *recorder, struct stacks *stacks) {
    struct naming *naming = zeroed(1, sizeof *naming);
    *naming = (struct naming){.recorder = recorder,
                              .profile = &recorder->profile,
                              .stacks = stacks,
                              .files = zeroed(stacks->paths.files.all.count, sizeof *naming->files),
                              .points = zeroed(stacks->paths.points.count, sizeof *naming->points),
                              .generated_module = NONE};
    VEC_EACH (generated, stacks->paths.maps)
        perf_map_update(generated->map);
    return naming;
}

static int by_address(const void *left, const void *right) {
    const struct listed *a = left, *b = right;
    return COMPARE_KEYS((a->span.address), (b->span.address));
}

static void list_functions(struct named_file *named) {
    const struct plan *plan = named->planned->plan;
    const struct plan_function *functions = PLAN_TABLE(plan, functions);
    bool in_order = true;
    for (uint32_t i = 0; !named->planned->refused && i < plan->functions.count; i++) {
        VEC_PUSH(named->listed, (struct listed){functions[i].span, named->planned->first + i});
        named->has_lines |= functions[i].file;
        in_order &= !i || functions[i - 1].span.address <= functions[i].span.address;
    }
    if (!in_order)
        VEC_SORT(named->listed, by_address);
}

static struct named_file *examine(struct naming *naming, const struct code_file *file) {
    struct named_file *named = &naming->files[file->number];
    if (named->examined)
        return named;
    *named = (struct named_file){.examined = true, .module = NONE};
    const struct planned *planned;
    for (size_t i = 0; file->is_elf && (planned = catalogue_at(naming->recorder->catalogue, i));
         i++)
        if (planned->inode == file->status.st_ino &&
            (planned->device == file->status.st_dev || strcmp(planned->path, file->path) == 0) &&
            (!named->planned ||
             planned->changed_ns <= (uint64_t)file->status.st_ctim.tv_sec * SECOND +
                                        (uint64_t)file->status.st_ctim.tv_nsec))
            named->planned = planned;
    if (named->planned) {
        named->module = named->planned->module;
        list_functions(named);
    }
    named->has_lines |= file->is_elf && !stacks_file(naming->stacks, file)->in_c_runtime &&
                        (!named->listed.count || naming->recorder->options.lines);
    return named;
}

static int locate(const void *key, const void *item) {
    const uint32_t *address = key;
    const struct listed *listed = item;
    return *address < listed->span.address ? -1 : !span_holds(listed->span, *address);
}

static int locate_part(const void *key, const void *item) {
    const uint32_t *address = key;
    const struct plan_part *part = item;
    return *address < part->span.address ? -1 : !span_holds(part->span, *address);
}

static const struct plan_part *part_at(const struct named_file *named, uint32_t address) {
    const struct plan *plan = named->planned->plan;
    return bsearch(&address, PLAN_TABLE(plan, parts), plan->parts.count, sizeof(struct plan_part),
                   locate_part);
}

// Its number in the catalogue, or 0.
static uint32_t listed_at(const struct named_file *named, uint32_t address) {
    if (!named->listed.count)
        return 0;
    const struct listed *listed =
        bsearch(&address, named->listed.items, named->listed.count, sizeof *listed, locate);
    const struct plan_part *part = listed ? NULL : part_at(named, address);
    return listed                           ? listed->function
           : part && part->function != NONE ? named->planned->first + part->function
                                            : 0;
}

static bool name_by_plan(struct naming *naming, const struct named_file *named, uint32_t address,
                         struct point_name *name) {
    uint32_t function = listed_at(named, address);
    if (function)
        *name = (struct point_name){
            .function = catalogue_index(naming->recorder->catalogue, function),
            .has_probe = !catalogue_function(naming->recorder->catalogue, function)->skipped,
            .is_listed = true,
            .is_function = true};
    return function;
}

// Where a plan that knows all the code has nothing, as in the PLT, the symbols have nothing either.
static const struct section *bare_section_at(const struct named_file *named,
                                             const struct code_file *file, uint32_t address) {
    if (!named->listed.count || !named->planned->plan->parts.offset || part_at(named, address))
        return NULL;
    VEC_EACH (section, file->image.sections)
        if (span_holds(section->span, address))
            return section;
    return NULL;
}

static void note_remarks(struct profile *profile, const struct symbolizer *symbolizer) {
    char *remarks = symbolizer_remarks(symbolizer), *rest = remarks;
    while (rest)
        profile_note(profile, "%s", strsep(&rest, "\n"));
    free(remarks);
}

static struct symbolizer *symbolizer_of(struct naming *naming, const struct code_file *file) {
    struct named_file *named = examine(naming, file);
    if (named->opened)
        return named->symbolizer;
    named->opened = true;
    struct file_use *use = stacks_file(naming->stacks, file);
    struct error error = {"its file was rewritten during the recording"};
    if (file->unreadable)
        fail(&error, "%s", descriptors_are_short() ? NO_DESCRIPTORS : "its file cannot be read");
    else if (!file->is_elf)
        return NULL;
    else if (code_file_is_intact(file))
        named->symbolizer = use->loading ? symbols_finish(use->loading, &error)
                                         : symbolizer_open(file->descriptor, file->path,
                                                           !use->in_c_runtime, &error);
    use->loading = NULL;
    if (named->symbolizer)
        note_remarks(naming->profile, named->symbolizer);
    else
        profile_note(naming->profile, "The samples in %s have no functions: %s.",
                     basename(file->path), error.text);
    return named->symbolizer;
}

static struct site site_of(struct naming *naming, const struct code_file *file, uint64_t address) {
    struct symbolizer *symbolizer = symbolizer_of(naming, file);
    const uint8_t *byte = symbolizer ? image_bytes(&file->image, (uint32_t)address, 1) : NULL;
    if (!byte) // all of the file is then one function
        return (struct site){.symbol = basename(file->path)};
    return symbolizer_find(symbolizer,
                           (uint32_t)(byte - (const uint8_t *)elf_rawfile(file->image.elf, NULL)));
}

static uint32_t add_module(struct profile *profile, const char *path, const char *build_id) {
    return (uint32_t)VEC_PUSH(profile->modules,
                              (struct module){.path = profile_text(profile, path),
                                              .build_id = profile_text(profile, build_id)});
}

static uint32_t add_function(struct naming *naming, uint32_t module, uint64_t key,
                             struct site site) {
    struct profile *profile = naming->profile;
    uint32_t *index = map_at(&naming->function_of, module, key);
    if (*index == NONE)
        *index = (uint32_t)VEC_PUSH(
            profile->functions, (struct function){.symbol = profile_text(profile, site.symbol),
                                                  .aliases = profile_text(profile, site.aliases),
                                                  .file = profile_text(profile, site.declared.file),
                                                  .line = site.declared.line,
                                                  .address = site.address,
                                                  .module = module});
    return *index;
}

static struct site site_of_section(struct naming *naming, const struct code_file *file,
                                   const struct section *section) {
    char *symbol = text_of("[%s]", section->name);
    struct site site = {.symbol = profile_text(naming->profile, symbol),
                        .address = file->image.base + section->span.address};
    free(symbol);
    return site;
}

static struct point_name name_in_file(struct naming *naming, const struct code_file *file,
                                      uint64_t address) {
    struct named_file *named = examine(naming, file);
    struct point_name name;
    if (name_by_plan(naming, named, (uint32_t)address, &name))
        return name;
    const struct section *section = bare_section_at(named, file, (uint32_t)address);
    struct site site =
        section ? site_of_section(naming, file, section) : site_of(naming, file, address);
    if (!section && site.address && // it may be a cold part
        name_by_plan(naming, named, image_address(&file->image, site.address), &name))
        return name;
    if (named->module == NONE)
        named->module =
            add_module(naming->profile, file->path,
                       named->symbolizer ? symbolizer_build_id(named->symbolizer) : NULL);
    return (struct point_name){.function = add_function(naming, named->module, site.address, site),
                               .is_function =
                                   !site.symbol || fnmatch("\\[.*plt*]", site.symbol, 0) != 0};
}

// A runtime may compile one function many times, and in many processes. Its name makes it one.
static struct point_name name_generated(struct naming *naming, const struct point *point) {
    const struct perf_map *map = naming->stacks->paths.maps.items[point->map].map;
    uint32_t entry = point->entry != NONE ? point->entry : perf_map_find(map, point->address);
    const struct named_code *code = entry == NONE ? NULL : perf_map_entry(map, entry);
    struct site site = {.symbol = profile_text(naming->profile, code ? code->name : GENERATED),
                        .address = code ? code->start : 0};
    if (naming->generated_module == NONE)
        naming->generated_module = add_module(naming->profile, GENERATED, NULL);
    return (struct point_name){
        .function = add_function(naming, naming->generated_module, (uintptr_t)site.symbol, site),
        .is_function = code};
}

static const struct code_file *file_of(const struct naming *naming, const struct point *point) {
    return point->file == NONE ? NULL : naming->stacks->paths.files.all.items[point->file];
}

struct point_name name_of_point(struct naming *naming, uint32_t number) {
    const struct point *point = &naming->stacks->paths.points.items[number];
    struct named_point *named = &naming->points[number];
    if (!named->named)
        named->name = point->file == NONE
                          ? name_generated(naming, point)
                          : name_in_file(naming, file_of(naming, point), point->address);
    named->named = true;
    return named->name;
}

static uint32_t find_location(struct naming *naming, uint32_t number, bool only_inlined) {
    const struct point *point = &naming->stacks->paths.points.items[number];
    const struct code_file *file = file_of(naming, point);
    struct named_point *named = &naming->points[number];
    struct profile *profile = naming->profile;
    if (named->located)
        return only_inlined && named->has_no_inlining ? NONE : named->location;
    if (only_inlined && named->has_no_inlining)
        return NONE;
    struct site site = file && examine(naming, file)->has_lines
                           ? site_of(naming, file, point->address)
                           : (struct site){0};
    named->has_no_inlining = !site.inlined;
    if (only_inlined && !site.inlined)
        return NONE;
    struct location location = {.file = profile_text(profile, site.here.file),
                                .inlined = profile_text(profile, site.inlined),
                                .address =
                                    file && file->is_elf ? file->image.base + point->address : 0,
                                .line = site.here.line};
    location.function = name_of_point(naming, number).function;
    named->located = true;
    return named->location = (uint32_t)VEC_PUSH(profile->locations, location);
}

uint32_t location_of_point(struct naming *naming, uint32_t point) {
    return find_location(naming, point, false);
}

uint32_t inlined_location_of_point(struct naming *naming, uint32_t point) {
    return find_location(naming, point, true);
}

void naming_end(struct naming *naming) {
    for (size_t i = 0; i < naming->stacks->paths.files.all.count; i++) {
        if (naming->files[i].symbolizer)
            symbolizer_close(naming->files[i].symbolizer);
        VEC_FREE(naming->files[i].listed);
    }
    free(naming->files);
    free(naming->points);
    map_free(&naming->function_of);
    free(naming);
}
