#include "record/sample/stacks.h"

#include "record/catalogue.h"

#include <string.h>
#include <sys/param.h>

enum {
    FEWEST_PATHS = 1 << 16,
    MOST_PATHS = 1 << 21,
    FIRST_LOADING = 10 * MILLISECOND, // a shorter run is not to wait for what it may not need
    LARGE_FILE = 4 << 20,
    FEW_HITS = 8,
    MANY_HITS = 1000,
    MAP_PERIOD = 5 * MILLISECOND,
    MOST_HELPERS = 6,
};

void stacks_init(struct stacks *stacks, struct recorder *recorder) {
    *stacks = (struct stacks){.recorder = recorder, .listed_points = 1};
    paths_init(&stacks->paths, MIN(MAX(recorder->options.max_nodes, FEWEST_PATHS), MOST_PATHS),
               recorder->options.full_recursion);
}

bool is_c_runtime(struct recorder *recorder, const char *path) {
    const struct globs *excluded = &recorder->options.excluded;
    for (size_t i = 0; i < excluded->count; i++)
        if (text_matches(excluded->items[i], path) ||
            text_matches(excluded->items[i], basename(path)))
            return false;
    return strcmp(path, "[vdso]") == 0 || !catalogue_wants_whole(recorder->catalogue, path);
}

struct file_use *stacks_file(struct stacks *stacks, const struct code_file *file) {
    while (stacks->files.count <= file->number) {
        const char *path = stacks->paths.files.all.items[stacks->files.count]->path;
        VEC_PUSH(stacks->files,
                 (struct file_use){.in_c_runtime = is_c_runtime(stacks->recorder, path)});
    }
    return &stacks->files.items[file->number];
}

static const struct plan *find_block(void *context, uint32_t tid, uint64_t start,
                                     uint64_t *module) {
    const struct recorder *recorder = context;
    const struct planned *planned =
        catalogue_block(recorder->catalogue, &recorder->arena->block_log, tid, start, module);
    return planned ? planned->plan : NULL;
}

static uint32_t point_at(struct stacks *stacks, struct code_place place) {
    return point_in_file(&stacks->paths, place, stacks_file(stacks, place.file)->in_c_runtime);
}

// One stack on its way to a path.
struct conversion {
    struct stacks *stacks;
    struct watched_process *process;
    struct process_code *code;
    const struct stack_sample *sample;
};

static uint32_t generated_point(const struct conversion *conversion, uint64_t address) {
    struct paths *paths = &conversion->stacks->paths;
    struct process_code *code = conversion->code;
    const struct watched_process *process = conversion->process;
    if (!code->map)
        code->map = 1 + (uint32_t)VEC_PUSH(paths->maps,
                                           (struct generated_code){
                                               perf_map_open(process->pid, conversion->sample->tid),
                                               process->program});
    if (conversion->sample->at_ns > code->map_read_ns + MAP_PERIOD) {
        code->map_read_ns = conversion->sample->at_ns;
        perf_map_update(paths->maps.items[code->map - 1].map);
    }
    return point_generated(paths, code->map - 1, address);
}

static uint32_t point_of(const struct conversion *conversion, const struct stack_frame *frame) {
    struct stacks *stacks = conversion->stacks;
    if (!frame->site->place.file)
        return generated_point(conversion, frame->address);
    uint32_t point = point_at(stacks, frame->site->place);
    if (!frame->interrupted && !stacks->paths.points.items[point].target) {
        struct code_place target =
            space_call_target(&conversion->code->space, conversion->sample->tid, frame->site);
        uint32_t number = target.file ? point_at(stacks, target) : 0;
        stacks->paths.points.items[point].target = number;
    }
    return point;
}

static bool makes_system_call(const struct conversion *conversion, const struct code_site *site) {
    uint8_t bytes[SYSCALL_SIZE];
    return site && site->kind != CODE_RUNTIME &&
           space_read_code(&conversion->code->space, conversion->sample->tid, site->address, bytes,
                           sizeof bytes) &&
           is_system_call(bytes);
}

// From 2.41, glibc makes the calls that can be cancelled through functions of its own, which have
// no names unless it is linked statically.
static bool is_helper(struct stacks *stacks, uint32_t point) {
    const struct point *function =
        &stacks->paths.points.items[stacks->paths.points.items[point].function];
    if (function->file == NONE || !stacks->paths.files.all.items[function->file]->is_elf)
        return false;
    uint32_t *known = map_at(&stacks->helpers, function->function, 0);
    if (*known == NONE) {
        const struct code_file *file = stacks->paths.files.all.items[function->file];
        const struct image *image = &file->image;
        GElf_Off offset = 0;
        GElf_Sym symbol;
        const char *name = dwfl_module_addrinfo(image->module, image->base + function->address,
                                                &offset, &symbol, NULL, NULL, NULL);
        *known = name && offset < symbol.st_size ? strstr(name, "syscall_cancel") != NULL
                                                 : text_matches("libc.so*", basename(file->path));
    }
    return *known;
}

static void drop_helpers(struct stacks *stacks) {
    const uint32_t *points = stacks->points.items;
    size_t count = stacks->points.count, kept = count;
    while (kept > 1 && count - kept < MOST_HELPERS && is_helper(stacks, points[kept - 1]))
        kept--;
    if (!is_helper(stacks, points[kept - 1]) &&
        stacks->paths.points.items[points[kept - 1]].file ==
            stacks->paths.points.items[points[count - 1]].file)
        stacks->points.count = kept;
}

// tare's own frames go. Where there are probes, what the C runtime calls of itself is part of the
// call that the program made, as it is in their tree.
static void list_points(const struct conversion *conversion) {
    struct stacks *stacks = conversion->stacks;
    bool in_c_runtime = false;
    stacks->points.count = 0;
    for (size_t i = stacks->frames.count; i--;) {
        const struct stack_frame *frame = &stacks->frames.items[i];
        if (frame->site->kind == CODE_RUNTIME || frame->ends_signal)
            continue;
        const struct code_file *file = frame->site->place.file;
        bool was_inside = in_c_runtime;
        in_c_runtime = conversion->process->slot && file && stacks_file(stacks, file)->in_c_runtime;
        if (!in_c_runtime || !was_inside)
            VEC_PUSH(stacks->points, point_of(conversion, frame));
    }
}

// The runtime makes some system calls in the program's place. Straight above a signal frame, it
// is finishing a transfer that attaching cut short.
static enum whereabouts whereabouts_of(const struct conversion *conversion, bool in_kernel) {
    const stack_frames_t *frames = &conversion->stacks->frames;
    if (frames->items->site->kind == CODE_PROBE) // in the kernel, it has met a page fault
        return in_kernel ? IN_RUNTIME : IN_ENTRY_PROBE;
    if (frames->items->site->kind != CODE_RUNTIME)
        return IN_PROGRAM;
    VEC_EACH (frame, *frames)
        if (frame->site->kind != CODE_RUNTIME)
            return in_kernel && (frame->ends_signal || makes_system_call(conversion, frame->site))
                       ? IN_PROGRAM
                       : IN_RUNTIME;
    return IN_RUNTIME;
}

// Symbols and DWARF are read while the program runs, so that the user does not wait at the end. A
// large file whose plan has the names may never be needed, unless it has lines.
static bool is_worth_loading(const struct stacks *stacks, const struct code_file *file) {
    const struct recorder *recorder = stacks->recorder;
    uint32_t hits = stacks->files.items[file->number].hits;
    if (!file->is_elf || now_ns() < recorder->clock.ns + FIRST_LOADING)
        return false;
    if (recorder->options.lines) // which may ask a server for them
        return hits >= FEW_HITS;
    return recorder->unprobed || file->status.st_size < LARGE_FILE || hits >= MANY_HITS ||
           image_section(&file->image, ".debug_info");
}

void stacks_read_ahead(struct stacks *stacks) {
    const struct paths *paths = &stacks->paths;
    for (; stacks->listed_points < paths->points.count; stacks->listed_points++) {
        const struct point *point = &paths->points.items[stacks->listed_points];
        if (point->file != NONE && point->function == stacks->listed_points)
            VEC_PUSH(stacks->files.items[point->file].unread, (uint32_t)point->address);
    }
    VEC_EACH (use, stacks->files) {
        const struct code_file *file = paths->files.all.items[use - stacks->files.items];
        if (use->unread.count && !use->loading && is_worth_loading(stacks, file))
            use->loading = symbols_begin(file, !use->in_c_runtime, stacks->recorder->options.lines);
        if (use->unread.count && use->loading && code_file_is_intact(file))
            symbols_read_ahead(use->loading, &use->unread);
    }
}

struct position stacks_position(struct stacks *stacks, struct watched_process *process,
                                struct process_code *code, struct stack_sample *sample,
                                bool in_kernel) {
    struct conversion conversion = {stacks, process, code, sample};
    struct address_space *space = &code->space;
    uint64_t *address = &sample->registers.values[DWARF_PC];
    space->files = &stacks->paths.files;
    space->find_block = process->slot ? find_block : NULL;
    space->context = stacks->recorder;
    space_update(space, sample->tid, sample->at_ns, *address);
    // The instruction after a system call may be another line's, or a probe's.
    bool in_call = in_kernel && makes_system_call(&conversion, space_site(space, sample->tid,
                                                                          *address - SYSCALL_SIZE));
    *address -= in_call ? SYSCALL_SIZE : 0;
    bool whole = unwind(space, sample, &stacks->frames);
    if (!stacks->frames.count)
        return (struct position){0};
    enum whereabouts in = in_call ? IN_PROGRAM : whereabouts_of(&conversion, in_kernel);
    list_points(&conversion);
    if (!stacks->points.count || (in != IN_PROGRAM && !whole))
        return (struct position){.node = ROOT_PATH, .in = in};
    if (in_call)
        drop_helpers(stacks);
    if (stacks->frames.items->site->place.file)
        stacks_file(stacks, stacks->frames.items->site->place.file)->hits++;
    return (struct position){
        .node = path_of(&stacks->paths, stacks->points.items, stacks->points.count, !whole),
        .point = in != IN_RUNTIME ? stacks->points.items[stacks->points.count - 1] : 0,
        .in = in};
}

struct position stacks_named(struct stacks *stacks, const char *name) {
    uint32_t point =
        point_at(stacks, (struct code_place){code_file_named(&stacks->paths.files, name, 0), 0, 0});
    return (struct position){.node = path_of(&stacks->paths, &point, 1, false), .point = point};
}

void stacks_forget(struct stacks *stacks, struct process_code *code) {
    space_free(&code->space);
    if (code->map)
        perf_map_close(stacks->paths.maps.items[code->map - 1].map);
}
