#include "record/modules/loading.h"

#include "base/descriptors.h"
#include "base/ticks.h"
#include "cache/folder.h"
#include "process/mapping_query.h"
#include "process/shared_code.h"
#include "record/calls/call_tables.h"
#include "record/messages.h"
#include "record/modules/scope.h"
#include "record/modules/state.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A file for sharing costs about as much as two processes spend on patching.
enum { USES_BEFORE_SHARING = 3 };

struct arrival {
    const struct loaded_module *loaded;
    const struct mapping *mapping;
    struct catalogue_entry *entry;
    struct planned identity;
    uint64_t file_size;
    struct module_file file; // its descriptor is -1 unless it has been opened
};

struct batch {
    struct recorder *recorder;
    uint32_t pid, local_offset;
    bool shares;
    VEC(struct arrival) arrivals;
    mappings_t mappings;
    struct placement placement;
};

static struct planned identity_of(const struct stat *status) {
    return (struct planned){.device = status->st_dev,
                            .inode = status->st_ino,
                            .changed_ns = (uint64_t)status->st_ctim.tv_sec * SECOND +
                                          (uint64_t)status->st_ctim.tv_nsec};
}

static struct catalogue_entry *find(const struct catalogue *catalogue, const struct stat *status) {
    struct planned wanted = identity_of(status);
    for (size_t i = 0; i < catalogue->entries.count; i++) {
        const struct planned *planned = &catalogue->entries.items[i]->planned;
        if (planned->inode == wanted.inode && planned->device == wanted.device &&
            planned->changed_ns == wanted.changed_ns)
            return catalogue->entries.items[i];
    }
    return NULL;
}

static bool is_plain_name(const char *name) {
    return *name && !strchr(name, '/');
}

// A known file that still exists, unchanged, has not passed its inode's number on to another.
static struct catalogue_entry *recognise(const struct catalogue *catalogue,
                                         const struct mapping *mapping) {
    struct stat status;
    struct catalogue_entry *entry = mapping && mapping->inode && stat(mapping->path, &status) == 0
                                        ? find(catalogue, &status)
                                        : NULL;
    return entry && map_same_file(&entry->listed, mapping) ? entry : NULL;
}

// The same without the process's list of mappings. A module that has no file needs no entry.
static bool recognise_quickly(const struct catalogue *catalogue, int list,
                              struct arrival *arrival) {
    struct mapping mapping;
    if (!mapping_query(list, arrival->loaded->address, &mapping))
        return false;
    VEC_EACH (entry, catalogue->entries) {
        mapping.path = (char *)(*entry)->planned.path;
        if (map_same_file(&(*entry)->listed, &mapping) &&
            (arrival->entry = recognise(catalogue, &mapping)))
            return true;
    }
    return !mapping.inode && is_plain_name(arrival->loaded->name);
}

static void read_mappings(struct batch *batch) {
    if (batch->mappings.count)
        return;
    batch->mappings = mappings_read(batch->pid);
    VEC_EACH (arrival, batch->arrivals)
        arrival->mapping = mapping_at(&batch->mappings, arrival->loaded->address);
}

static void add_gap(struct recorder *recorder, const char *path, uint32_t kinds) {
    profile_add_gap(&recorder->profile, NULL, kinds, "%s has no probes", basename(path));
}

static void open_module(struct batch *batch, struct arrival *arrival) {
    struct recorder *recorder = batch->recorder;
    const char *name = arrival->loaded->name;
    const struct mapping *mapping = arrival->mapping;
    struct stat status;
    if (is_plain_name(name) && !(mapping && mapping->inode))
        return; // the kernel's own library, which has no file
    if (!module_file_of(&arrival->file, batch->pid, name, mapping) ||
        fstat(arrival->file.descriptor, &status) != 0) {
        bool replaced = errno == ESTALE;
        const char *cause =
            descriptors_are_short() ? NO_DESCRIPTORS
            : replaced ? "its file has been deleted or replaced, and only root can read the old one"
                       : "its file cannot be read";
        recorder_lock(recorder);
        profile_note(&recorder->profile, "%s has no probes: %s.", *name ? name : "A program",
                     cause);
        add_gap(recorder, *name ? name : "a program", GAP_ALL);
        recorder_unlock(recorder);
        return;
    }
    arrival->file_size = (uint64_t)status.st_size;
    arrival->identity = identity_of(&status);
    arrival->entry = find(recorder->catalogue, &status);
}

static bool is_new(const struct arrival *arrival) {
    return arrival->file_size && !arrival->entry;
}

static void report_progress(void *context, const char *text) {
    struct recorder *recorder = context;
    recorder_lock(recorder);
    message_send(recorder->command_socket, MESSAGE_PROGRESS, 0, text);
    recorder_unlock(recorder);
}

static void enter(struct recorder *recorder, struct arrival *arrival,
                  const struct planning_job *job) {
    const struct stored_plan *stored = &job->stored;
    if (job->doubtful)
        profile_note(
            &recorder->profile,
            "Few file descriptors were left, so some names and samples may be missing, and "
            "plans were not cached; raise ulimit -n.");
    else if (job->unkept)
        profile_note(&recorder->profile,
                     "Plans could not be cached, so each run makes them again. They need room in "
                     "$XDG_CACHE_HOME/tare or ~/.cache/tare, which only this user may write to.");
    arrival->identity.first = job->first_function;
    arrival->identity.plan = stored->plan;
    arrival->entry = catalogue_add(recorder->catalogue, &arrival->file, arrival->identity);
    if (arrival->entry->planned.refused && is_part_of_libc(&arrival->file))
        add_gap(recorder, arrival->file.path, GAP_ALL);
    calls_add_module(recorder, &arrival->entry->planned);
    arrival->entry->reads_mappings =
        stored->trailer.reads_mappings && !is_part_of_libc(&arrival->file);
    arrival->entry->listed =
        (struct mapping){.device = arrival->mapping->device, .inode = arrival->mapping->inode};
    arrival->entry->cached = shared_from_cache(stored);
}

static void plan_new_modules(struct batch *batch) {
    struct recorder *recorder = batch->recorder;
    VEC(struct planning_job) jobs = {0};
    VEC_EACH (arrival, batch->arrivals) {
        if (!is_new(arrival))
            continue;
        struct plan_source source = {
            arrival->file.descriptor, arrival->file.path,
            plan_options_for(&recorder->options, &recorder->settings, &arrival->file)};
        VEC_PUSH(jobs, (struct planning_job){.source = source,
                                             .file_size = arrival->file_size,
                                             .bias = arrival->loaded->bias});
    }
    if (!jobs.count)
        return;
    uint64_t start = now_ns();
    bool wrote = planning_run(jobs.items, jobs.count, report_progress, recorder);
    number_plans(jobs.items, jobs.count, &recorder->catalogue->numbering);
    wrote |= keep_plans_fixed_up(jobs.items, jobs.count, batch->shares ? &batch->placement : NULL,
                                 batch->local_offset);
    if (wrote) {
        cache_trim();
        FETCH_ADD(recorder->catalogue->planning_ns, now_ns() - start);
    }
    const struct planning_job *job = jobs.items;
    recorder_lock(recorder);
    VEC_EACH (arrival, batch->arrivals)
        if (is_new(arrival))
            enter(recorder, arrival, job++);
    recorder_unlock(recorder);
    VEC_FREE(jobs);
}

static void name_program(struct recorder *recorder, uint32_t pid, const struct planned *planned) {
    for (uint32_t i = watched_program_count(recorder->watched); i--;) {
        struct program *program = watched_program(recorder->watched, i);
        if (program->pid != pid)
            continue;
        program->module = planned->module;
        // The kernel keeps only the start of a name.
        if (strncmp(program->name, basename(planned->path), strlen(program->name)) == 0 &&
            strlen(program->name) == sizeof(struct task){0}.name - 1)
            program->name = profile_text(&recorder->profile, basename(planned->path));
        return;
    }
}

void batch_note(const struct batch *batch) {
    struct recorder *recorder = batch->recorder;
    VEC_EACH (arrival, batch->arrivals) {
        if (arrival->entry && !*arrival->loaded->name)
            name_program(recorder, batch->pid, &arrival->entry->planned);
        if (arrival->entry && !*arrival->loaded->name && arrival->entry->planned.refused)
            add_gap(recorder, arrival->entry->planned.path, GAP_CALLS);
        if (arrival->entry && recorder->options.boot)
            VEC_PUSH(recorder->catalogue->loads,
                     (struct load){batch->pid, arrival->entry->planned.module, ticks_now()});
    }
}

static struct variant *variant_of(struct catalogue_entry *entry, uint32_t local_offset) {
    VEC_EACH (variant, entry->variants)
        if (variant->local_offset == local_offset)
            return variant;
    size_t index = VEC_PUSH(entry->variants, (struct variant){local_offset, 0, entry->cached});
    return &entry->variants.items[index];
}

static void share(struct batch *batch, const struct arrival *arrival, struct variant *variant) {
    const struct planned *planned = &arrival->entry->planned;
    const struct plan *plan = planned->plan;
    struct module_file file;
    read_mappings(batch);
    if (!module_file_of(&file, batch->pid, arrival->loaded->name, arrival->mapping))
        return;
    int32_t distance =
        placement_choose(&batch->placement, plan, arrival->loaded->bias + plan->base);
    struct block_label label = label_for(distance, planned->first, batch->local_offset);
    struct shared_plan made =
        shared_in_memory(plan, &file, &label, &batch->recorder->catalogue->room_for_sharing);
    if (made.file >= 0)
        variant->shared = made;
    close(file.descriptor);
}

static void offer_file(struct batch *batch, const struct arrival *arrival,
                       struct module_offer *offer) {
    const struct plan *plan = arrival->entry->planned.plan;
    uint64_t module = arrival->loaded->bias + plan->base;
    struct variant *variant = variant_of(arrival->entry, batch->local_offset);
    bool suits = variant->shared.file >= 0 && plan->size > LARGE_PLAN &&
                 label_of(plan)->local_offset == batch->local_offset;
    if (++variant->uses == USES_BEFORE_SHARING && !suits)
        share(batch, arrival, variant);
    offer->file = variant->shared.file;
    offer->inode = variant->shared.inode;
    offer->mapping = variant->shared.mapping;
    struct plan_span *text = &offer->mapping.text;
    if (text->size && !pages_are_unchanged(batch->pid, module + text->address, text->size))
        text->size = 0;
}

static struct module_offer make_offer(struct batch *batch, const struct arrival *arrival) {
    const struct catalogue_entry *entry = arrival->entry;
    struct module_offer offer = {.file = -1, .reads_mappings = entry && entry->reads_mappings};
    if (!entry || entry->planned.refused || !entry->planned.plan->patches.count)
        return offer;
    const struct plan *plan = entry->planned.plan;
    offer.first_function = entry->planned.first;
    offer.block_size = plan->functions.offset;
    offer.module_size = plan->module_size;
    offer.base = plan->base;
    if (batch->shares)
        offer_file(batch, arrival, &offer);
    return offer;
}

struct batch *batch_open(struct recorder *recorder, uint32_t pid, uint32_t local_offset,
                         const struct loaded_module *modules, size_t count) {
    pthread_mutex_lock(&recorder->catalogue->loading);
    struct batch *batch = zeroed(1, sizeof *batch);
    // A process that outlives its probes must be left with its own files.
    *batch = (struct batch){.recorder = recorder,
                            .pid = pid,
                            .local_offset = local_offset,
                            .shares = !recorder->options.target && !recorder->options.boot,
                            .placement.mappings = &batch->mappings};
    VEC_RESERVE(batch->arrivals, count);
    int list = mapping_query_open(pid);
    bool all_known = true;
    for (size_t i = 0; i < count; i++) {
        struct arrival *arrival = &batch->arrivals.items[batch->arrivals.count++];
        *arrival = (struct arrival){.loaded = &modules[i], .file.descriptor = -1};
        all_known = all_known && recognise_quickly(recorder->catalogue, list, arrival);
    }
    if (list >= 0)
        close(list);
    if (all_known)
        return batch;
    read_mappings(batch);
    VEC_EACH (arrival, batch->arrivals)
        if (!(arrival->entry = recognise(recorder->catalogue, arrival->mapping)))
            open_module(batch, arrival);
    return batch;
}

bool batch_is_known(const struct batch *batch) {
    VEC_EACH (arrival, batch->arrivals)
        if (is_new(arrival))
            return false;
    return true;
}

void batch_offer(struct batch *batch, struct module_offer *offers) {
    plan_new_modules(batch);
    VEC_EACH (arrival, batch->arrivals)
        *offers++ = make_offer(batch, arrival);
}

void batch_close(struct batch *batch) {
    VEC_EACH (arrival, batch->arrivals)
        if (arrival->file.descriptor >= 0)
            close(arrival->file.descriptor);
    VEC_FREE(batch->arrivals);
    VEC_FREE(batch->placement.promised);
    mappings_free(&batch->mappings);
    pthread_mutex_unlock(&batch->recorder->catalogue->loading);
    free(batch);
}

uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address) {
    const struct loaded_module module = {.name = name, .address = address};
    struct module_offer offer = {0};
    struct batch *batch = batch_open(recorder, pid, 0, &module, 1);
    batch_offer(batch, &offer);
    recorder_lock(recorder);
    batch_note(batch);
    recorder_unlock(recorder);
    batch_close(batch);
    return offer.first_function;
}
