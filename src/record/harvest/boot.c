// The phases are those of the first thread of the command's own process, through each exec.
#include "record/harvest/boot.h"

#include "base/compare.h"
#include "base/ticks.h"
#include "record/catalogue.h"
#include "record/harvest/loading_shares.h"

typedef VEC(struct boot_step) steps_t;

struct boot {
    uint64_t ready_ticks;
    uint32_t ready_pid;
    uint64_t ready_cost; // to that process's first thread
};

struct boot *boot_create(void) {
    return zeroed(1, sizeof(struct boot));
}

void boot_set_ready(struct boot *boot, uint32_t pid) {
    boot->ready_ticks = ticks_now();
    boot->ready_pid = pid;
}

uint64_t boot_ready_ticks(const struct boot *boot) {
    return boot->ready_ticks;
}

void boot_note_thread(struct recorder *recorder, const struct watched_thread *thread,
                      uint64_t end_ticks) {
    struct program *program = watched_program(recorder->watched, thread->process->program);
    uint64_t cost = thread_cost(&recorder->arena->threads[thread->slot], &recorder->settings);
    if (thread->task.tid == recorder->boot->ready_pid)
        recorder->boot->ready_cost = cost;
    if (thread->process->forked || thread->task.tid != thread->process->pid)
        return;
    // Before its first thread was recorded, the runtime waited for us.
    if (program->exec_ticks)
        program->exec_ticks += excess(thread->start_ticks, program->start_ticks);
    program->start_ticks = thread->start_ticks;
    program->end_ticks = end_ticks;
    program->first_tid = thread->tid;
    program->cost = cost;
}

static int by_start(const void *left, const void *right) {
    const struct boot_step *a = left, *b = right;
    return COMPARE_KEYS((a->start, b->end), (b->start, a->end));
}

static steps_t steps_of(const struct recorder *recorder, const struct program *program) {
    const struct boot_step *shared = arena_timing(recorder->arena, &recorder->settings)->steps;
    uint32_t image = (uint32_t)(program - watched_program(recorder->watched, 0)) + 1;
    steps_t steps = {0};
    for (uint32_t i = 0, count = at_most(LOAD(recorder->arena->step_count), ARENA_STEPS); i < count;
         i++) {
        struct boot_step step = shared[i];
        if (step.image == image && step.tid == program->first_tid &&
            step.end <= program->end_ticks &&
            catalogue_function(recorder->catalogue, step.function))
            VEC_PUSH(steps, step);
    }
    VEC_SORT(steps, by_start);
    return steps;
}

// The first module that was planned for the program between two readings of the counter.
static uint32_t module_loaded(const struct recorder *recorder, const struct program *program,
                              const struct boot_step *step) {
    const struct load *load;
    for (size_t i = 0; (load = catalogue_load_at(recorder->catalogue, i)); i++)
        if (load->pid == program->pid && step->start <= load->ticks && load->ticks <= step->end)
            return load->module;
    return NONE;
}

// One row for a run of one module's constructors.
static void add_phase(struct profile *profile, const char *name, uint32_t module, uint64_t start,
                      uint64_t end) {
    struct boot_phase phase = {profile_text(profile, name), module, start, excess(end, start)};
    struct boot_phase *last =
        profile->boot.count ? &profile->boot.items[profile->boot.count - 1] : NULL;
    if (profile->boot.count && last->phase == phase.phase && last->module == module &&
        module != NONE)
        last->ns += phase.ns;
    else
        VEC_PUSH(profile->boot, phase);
}

static void add_loading(struct recorder *recorder, const struct program *program, uint64_t start,
                        uint64_t end) {
    struct profile *profile = &recorder->profile;
    VEC(uint32_t) modules = {0};
    const struct load *load;
    for (size_t i = 0; (load = catalogue_load_at(recorder->catalogue, i)); i++)
        if (load->pid == program->pid && load->ticks >= program->exec_ticks &&
            load->ticks <= program->end_ticks)
            VEC_PUSH(modules, load->module);
    add_phase(profile, "loading", program->module, start, end);
    share_loading(profile, profile->boot.items[profile->boot.count - 1], modules.items,
                  modules.count);
    VEC_FREE(modules);
}

// Returns where the program's phases end.
static uint64_t add_program(struct recorder *recorder, const struct program *program,
                            uint64_t origin) {
    struct profile *profile = &recorder->profile;
#define AT(ticks, cost)                                                                            \
    (origin + clock_to_ns(&recorder->clock, excess(excess(ticks, program->exec_ticks), cost)))
    uint64_t main_start = AT(program->start_ticks, 0), end = AT(program->end_ticks, program->cost);
    add_loading(recorder, program, origin, main_start);
    steps_t steps = steps_of(recorder, program);
    bool in_main = false;
    uint64_t busy_until = 0;
    VEC_EACH (step, steps) {
        bool loads = catalogue_function(recorder->catalogue, step->function)->flags & PLAN_DLOPEN,
             nested = step->start < busy_until;
        uint64_t start = AT(step->start, step->cost_before), stop = AT(step->end, step->cost_after);
        if (loads && !nested && !in_main) {
            add_phase(profile, "main", program->module, main_start, end);
            in_main = true;
        }
        add_phase(profile, loads ? "dlopen" : "constructors",
                  loads ? module_loaded(recorder, program, step)
                        : catalogue_module(recorder->catalogue, step->function)->module,
                  start, stop);
        if (!nested) {
            busy_until = step->end;
            main_start = stop;
        }
    }
#undef AT
    if (!in_main)
        add_phase(profile, "main", program->module, main_start, end);
    VEC_FREE(steps);
    return end;
}

// From the command's end until a child of it was ready.
static void add_daemon(struct recorder *recorder, uint64_t origin, uint64_t end_ticks) {
    uint64_t ticks =
        excess(excess(recorder->boot->ready_ticks, end_ticks), recorder->boot->ready_cost);
    EACH_PROCESS (process, recorder)
        if (ticks && (*process)->pid == recorder->boot->ready_pid)
            add_phase(&recorder->profile, "daemon",
                      watched_program(recorder->watched, (*process)->program)->module, origin,
                      origin + clock_to_ns(&recorder->clock, ticks));
}

void boot_harvest(struct recorder *recorder) {
    uint64_t origin = 0, end_ticks = 0;
    for (uint32_t i = 0; i < watched_program_count(recorder->watched); i++) {
        const struct program *program = watched_program(recorder->watched, i);
        if (program->pid == watched_program(recorder->watched, 0)->pid && program->exec_ticks &&
            program->end_ticks) {
            origin = add_program(recorder, program, origin);
            end_ticks = program->end_ticks;
        }
    }
    add_daemon(recorder, origin, end_ticks);
    if (LOAD(recorder->arena->step_count) > ARENA_STEPS)
        profile_note(&recorder->profile,
                     "Only the first %d constructors and calls of dlopen are shown as phases.",
                     ARENA_STEPS);
    if (!recorder->boot->ready_ticks && recorder->options.boot != UNTIL_EXIT &&
        recorder->options.until && recorder->profile.complete)
        profile_note(&recorder->profile,
                     "The program ended without reaching --until %s, so this is its whole run.",
                     recorder->options.until);
}
