#include "profile/compare/merge.h"

#include "base/compare.h"
#include "profile/call_trees.h"
#include "profile/compare/identity.h"
#include "profile/compare/merge_heap_and_locks.h"
#include "profile/overhead.h"

#include <sys/param.h>

enum { MOST_SLOW_CALLS = 1000 };

// The tables that share the merger's `rows`.
enum table { WAITS, LATENCIES, LINES, BOOT, SPREADS, FIGURES, LOCATIONS, SAMPLE_ROWS };

// One input, and where its rows are in the sum.
struct addition {
    struct merger *merger;
    struct profile *sum;
    const struct analysis *analysis;
    const struct profile *input;
    uint32_t *modules, *functions, *threads, *nodes;
};

static uint64_t pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

static uint32_t *slot_in(const struct addition *add, enum table table, uint32_t owner,
                         uint64_t key) {
    return map_at(&add->merger->rows, pair(table, owner), key);
}

static uint32_t moved(const uint32_t *rows, uint32_t index) {
    return index == NONE ? NONE : rows[index];
}

static void add_run(const struct addition *add) {
    struct profile *sum = add->sum;
    const struct profile *input = add->input;
    if (!sum->sources.count) {
        sum->command = profile_text(sum, input->command);
        sum->clock = input->clock;
        sum->uncounted = input->uncounted;
        sum->complete = true;
        sum->ticks_per_second = 1000000000;
        sum->started_unix_ns = input->started_unix_ns;
        add->merger->states = meter_sum_begin(&sum->meters);
    }
    if (sum->command != profile_text(sum, input->command))
        sum->command = profile_text(sum, "Several commands");
    sum->complete &= input->complete;
    sum->started_unix_ns = MIN(sum->started_unix_ns, input->started_unix_ns);
    sum->wall_ns += input->wall_ns;
    sum->samples += input->samples;
    sum->lost_events += input->lost_events;
    sum->sample_sources |= input->sample_sources;
    sum->recorded_metrics |= input->recorded_metrics;
    merge_notes(add->merger, input);
}

static void add_gaps(const struct addition *add) {
    struct profile *sum = add->sum;
    VEC_EACH (gap, add->input->gaps)
        profile_add_gap(sum, gap->program, gap->kinds, "%s", gap->cause);
    uint32_t unshared =
        sum->sources.count ? sum->recorded_metrics ^ add->input->recorded_metrics : 0;
    if (unshared)
        profile_note(sum, "Only some of the merged profiles recorded the heap or locks.");
    if (unshared & 1u << METRIC_ALLOCATIONS)
        profile_add_gap(sum, NULL, GAP_HEAP, "only some of its inputs recorded the heap");
    if (unshared & 1u << METRIC_CONTENDED)
        profile_add_gap(sum, NULL, GAP_LOCKS, "only some of its inputs recorded locks");
}

static uint32_t add_process(const struct addition *add, struct process process) {
    struct profile *sum = add->sum;
    process.name = profile_text(sum, process.name);
    process.command = profile_text(sum, process.command);
    process.host = profile_text(sum, process.host);
    process.title = profile_text(sum, process.title);
    struct process *row = ROW_AT(map_at(&add->merger->processes, (uintptr_t)process.name, 0),
                                 sum->processes, process);
    if (row->pid != process.pid || row->host != process.host)
        row->pid = row->parent_pid = 0;
    row->command = row->command == process.command ? row->command : NULL;
    row->host = row->host == process.host ? row->host : NULL;
    row->title = row->title == process.title ? row->title : NULL;
    row->end_ns = MAX(row->end_ns, process.end_ns);
    row->peak_resident_bytes = MAX(row->peak_resident_bytes, process.peak_resident_bytes);
    row->is_exec &= process.is_exec;
    return (uint32_t)(row - sum->processes.items);
}

static uint32_t add_thread(const struct addition *add, struct thread thread) {
    struct profile *sum = add->sum;
    thread.process = add_process(add, add->input->processes.items[thread.process]);
    thread.type = profile_text(sum, thread.type);
    // A thread that numbered itself keeps a row of its own.
    uint32_t number = thread.id == thread.tid ? NONE : (uint32_t)thread.id;
    uint32_t *slot =
        map_at(&add->merger->threads, (uintptr_t)thread.type, pair(thread.process, number));
    if (*slot == NONE) {
        thread.root = (uint32_t)VEC_PUSH(
            sum->nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
        return *slot = (uint32_t)VEC_PUSH(sum->threads, thread);
    }
    struct thread *row = &sum->threads.items[*slot];
    row->summed = MAX(row->summed, 1) + MAX(thread.summed, 1);
    row->end_ns += thread.end_ns - MIN(thread.start_ns, thread.end_ns);
    row->unobserved_ns += thread.unobserved_ns;
    for (size_t state = 0; state < OS_STATES; state++)
        row->os_ns[state] += thread.os_ns[state];
    return *slot;
}

static uint32_t row_of_node(const struct addition *add, struct node child) {
    uint32_t *slot = map_at(&add->merger->nodes, pair(child.parent, child.flags),
                            pair(child.function, child.caller));
    return (uint32_t)(ROW_AT(slot, add->sum->nodes, child) - add->sum->nodes.items);
}

// The function that really called, unless it is hidden or the parent's.
static uint32_t other_caller(const struct addition *add, const struct node *node) {
    bool shown = node->caller != NONE && !add->analysis->functions[node->caller].hidden;
    return shown ? add->functions[node->caller] : NONE;
}

static uint32_t find_child(const struct addition *add, const struct node *node) {
    struct node child = {
        .parent = add->nodes[node->parent],
        .function = moved(add->functions, node->function),
        .caller = other_caller(add, node),
        .flags = node->flags & ~(uint32_t)NODE_CUT,
    };
    const struct part *parent = &add->analysis->parts[node->parent];
    if (child.caller == NONE && parent->node == NONE && !parent->hidden)
        child.caller = moved(add->functions, add->input->nodes.items[node->parent].function);
    return row_of_node(add, child);
}

// The node that gets a hidden one's figures.
static uint32_t find_caller(const struct addition *add, const struct node *node) {
    uint32_t parent = add->nodes[node->parent], caller = other_caller(add, node);
    if (caller == NONE || caller == add->sum->nodes.items[parent].function)
        return parent;
    return row_of_node(add, (struct node){.parent = parent, .function = caller, .caller = NONE});
}

// A node that a filter leaves out leaves its children to its parent.
static void add_nodes(const struct addition *add) {
    for (size_t i = 0; i < add->input->nodes.count; i++) {
        const struct node *node = &add->input->nodes.items[i];
        const struct part *part = &add->analysis->parts[i];
        if (part->thread == NONE)
            continue;
        if (node->parent == NONE)
            add->nodes[i] = add->sum->threads.items[add->threads[part->thread]].root;
        else if (part->node == NONE)
            add->nodes[i] = add->nodes[node->parent];
        else
            add->nodes[i] = part->hidden ? find_caller(add, node) : find_child(add, node);
        if (part->node == NONE)
            continue;
        struct node *row = &add->sum->nodes.items[add->nodes[i]];
        row->flags |= node->flags & NODE_CUT;
        row->calls += part->hidden ? 0 : node->calls;
        row->self += ticks_to_ns(add->input, node->self);
        row->overhead += ticks_to_ns(add->input, node->overhead);
        row->waiting += ticks_to_ns(add->input, node->waiting);
        row->samples += node->samples;
    }
}

static void add_figures(const struct addition *add) {
    VEC_EACH (figure, add->input->figures) {
        struct figure blank = {add->nodes[figure->node], figure->metric, 0};
        if (add->analysis->parts[figure->node].node != NONE)
            ROW_AT(slot_in(add, FIGURES, blank.node, blank.metric), add->sum->figures, blank)
                ->value += figure->value;
    }
}

static uint32_t add_location(const struct addition *add, struct location location) {
    struct profile *sum = add->sum;
    uint32_t module = add->modules[add->input->functions.items[location.function].module];
    location.function = add->functions[location.function];
    location.file = profile_text(sum, location.file);
    location.inlined = profile_text(sum, location.inlined);
    if (sum->functions.items[location.function].module != module)
        location.address = 0; // it lies in another build than the function's row
    uint64_t key = hash_bytes(HASH_START, &location, sizeof location);
    uint32_t *slot = slot_in(add, LOCATIONS, location.function, key);
    ROW_AT(slot, sum->locations, location);
    return *slot;
}

static void add_sample_rows(const struct addition *add) {
    const struct profile *input = add->input;
    uint32_t *rows = zeroed(input->sample_rows.count, sizeof *rows);
    for (size_t i = 0; i < input->sample_rows.count; i++) {
        const struct sample_row *row = &input->sample_rows.items[i];
        const struct part *part = &add->analysis->parts[row->node];
        rows[i] = moved(rows, row->caller);
        if (part->node == NONE || part->hidden)
            continue;
        struct sample_row blank = {
            .node = add->nodes[row->node],
            .location = add_location(add, input->locations.items[row->location]),
            .caller = rows[i],
        };
        uint32_t *slot = slot_in(add, SAMPLE_ROWS, blank.node, pair(blank.location, blank.caller));
        struct sample_row *sum = ROW_AT(slot, add->sum->sample_rows, blank);
        sum->samples += row->samples;
        sum->cpu_ns += row->cpu_ns;
        sum->waiting_ns += row->waiting_ns;
        rows[i] = *slot;
    }
    free(rows);
}

static void add_node_details(const struct addition *add) {
    struct profile *sum = add->sum;
    const struct part *parts = add->analysis->parts;
    VEC_EACH (wait, add->input->waits) {
        struct wait blank = {add->nodes[wait->node], wait->state, 0};
        if (parts[wait->node].node != NONE)
            ROW_AT(slot_in(add, WAITS, blank.node, blank.state), sum->waits, blank)->ns += wait->ns;
    }
    VEC_EACH (call, add->input->slowest)
        if (parts[call->node].node != NONE && !parts[call->node].hidden)
            VEC_PUSH(sum->slowest,
                     (struct slow_call){
                         .node = add->nodes[call->node],
                         .thread = moved(add->threads, call->thread),
                         .start_ns = call->start_ns,
                         .ns = call->ns,
                         .detail = call_detail_copy(sum, add->analysis, call->detail, add->nodes),
                         .unfinished = call->unfinished});
    slowest_trim(sum, MOST_SLOW_CALLS);
}

static void add_function_details(const struct addition *add) {
    struct profile *sum = add->sum;
    VEC_EACH (latency, add->input->latencies) {
        struct latency blank = {.function = add->functions[latency->function]};
        histogram_merge(
            &ROW_AT(slot_in(add, LATENCIES, blank.function, 0), sum->latencies, blank)->ns,
            &latency->ns);
    }
    VEC_EACH (line, add->input->lines) {
        struct line_sample blank = {profile_text(sum, line->file),
                                    profile_text(sum, line->inlined),
                                    add->functions[line->function],
                                    line->line,
                                    0,
                                    0};
        uint64_t key = text_hash(line->file ? line->file : "") * 31 + line->line +
                       text_hash(line->inlined ? line->inlined : "");
        struct line_sample *row =
            ROW_AT(slot_in(add, LINES, blank.function, key), sum->lines, blank);
        row->samples += line->samples;
        row->ns += line->ns;
    }
}

static void add_boot(const struct addition *add) {
    struct profile *sum = add->sum;
    struct map repeats = {0}; // a phase may come several times in one run
    VEC_EACH (phase, add->input->boot) {
        struct boot_phase blank = {profile_text(sum, phase->phase),
                                   moved(add->modules, phase->module), 0, 0};
        uint32_t *repeat = map_at(&repeats, (uintptr_t)blank.phase, blank.module);
        *repeat = *repeat == NONE ? 0 : *repeat + 1;
        struct boot_phase *row = ROW_AT(
            slot_in(add, BOOT, blank.module, text_hash(blank.phase) + *repeat), sum->boot, blank);
        row->start_ns += phase->start_ns;
        row->ns += phase->ns;
    }
    map_free(&repeats);
}

static void add_meters(const struct addition *add) {
    const struct meters *meters = &add->input->meters;
    VEC_EACH (state, meters->states)
        sum_state(&add->merger->states,
                  (struct thread_state){profile_text(add->sum, state->name),
                                        add->threads[state->thread], state->ns, state->entries});
    if (meters->timeline.count)
        profile_note(add->sum, "A merged profile has no timeline; export that from an input.");
    meters_merge(add->sum, meters);
}

static void add_spread(const struct addition *add, struct spread spread) {
    spread.function = add->functions[spread.function];
    spread.most_source += (uint32_t)add->sum->sources.count;
    struct spread *row =
        ROW_AT(slot_in(add, SPREADS, spread.function, 0), add->sum->spreads,
               (struct spread){.function = spread.function, .least_ns = UINT64_MAX});
    row->sources += spread.sources;
    row->sum_ns += spread.sum_ns;
    row->least_ns = MIN(row->least_ns, spread.least_ns);
    if (spread.most_ns >= row->most_ns) {
        row->most_ns = spread.most_ns;
        row->most_source = spread.most_source;
    }
}

static void add_source(const struct addition *add, struct source source) {
    source.name = profile_text(add->sum, source.name);
    source.host = profile_text(add->sum, source.host);
    VEC_PUSH(add->sum->sources, source);
}

// An input that is itself a sum brings its own sources.
static void add_sources(const struct addition *add, const char *name) {
    const struct profile *input = add->input;
    VEC_EACH (spread, input->spreads)
        add_spread(add, *spread);
    VEC_EACH (source, input->sources)
        add_source(add, *source);
    if (input->sources.count)
        return;
    for (uint32_t i = 0; i < input->functions.count; i++) {
        uint64_t ns = add->analysis->functions[i].cost.self_ns;
        if (add->analysis->functions[i].listed && ns)
            add_spread(add, (struct spread){i, 1, 0, ns, ns, ns});
    }
    const struct cost *all = &add->analysis->all;
    add_source(add,
               (struct source){name, input->processes.count ? input->processes.items[0].host : NULL,
                               input->wall_ns, all->self_cpu_ns, all->calls});
}

static bool check_alike(const struct profile *sum, const struct profile *input, const char *name,
                        struct error *error) {
    if (!sum->sources.count)
        return true;
    const char *first = sum->sources.items[0].name;
    return check_same_clock(sum, first, input, name, error) &&
           (sum->uncounted == input->uncounted ||
            fail(error, "%s has call counts and %s has none; record both with probes, or neither",
                 sum->uncounted ? name : first, sum->uncounted ? first : name));
}

bool merger_add(struct merger *merger, const struct analysis *input, const char *name,
                struct error *error) {
    const struct profile *profile = input->profile;
    if (!check_alike(&merger->sum, profile, name, error))
        return false;
    struct addition add = {merger,
                           &merger->sum,
                           input,
                           profile,
                           .threads = zeroed(profile->threads.count, sizeof *add.threads),
                           .nodes = zeroed(profile->nodes.count, sizeof *add.nodes)};
    add_gaps(&add);
    add_run(&add);
    add.modules = merge_modules(merger, profile);
    add.functions = merge_functions(merger, profile, add.modules);
    for (size_t i = 0; i < profile->threads.count; i++)
        add.threads[i] = add_thread(&add, profile->threads.items[i]);
    add_nodes(&add);
    add_figures(&add);
    merge_heap_and_locks(add.sum, &merger->heap_and_locks, input, add.modules, add.nodes);
    add_sample_rows(&add);
    add_node_details(&add);
    add_function_details(&add);
    add_boot(&add);
    add_meters(&add);
    add_sources(&add, name);
    free(add.modules);
    free(add.functions);
    free(add.threads);
    free(add.nodes);
    return true;
}

void merger_free(struct merger *merger) {
    struct map *maps[] = {&merger->modules,     &merger->addresses,  &merger->processes,
                          &merger->threads,     &merger->nodes,      &merger->rows,
                          &merger->states.rows, &merger->note_index, &merger->heap_and_locks};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    VEC_FREE(merger->notes);
    profile_free(&merger->sum);
}
