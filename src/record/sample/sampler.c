#include "record/sample/sampler_state.h"

#include "record/harvest/join.h"
#include "record/stops/foresight.h"

static bool may_need_positions(const struct recorder *recorder, const char *program) {
    const struct record_options *options = &recorder->options;
    return recorder->settings.traced && !options->no_probes &&
           (take_mark_for(recorder->profile.command) || program_may_forbid_stops(program) ||
            (options->target && process_forbids_stops(options->target)));
}

struct sampler *sampler_create(struct recorder *recorder, const char *program,
                               thread_finder *find_threads, struct error *error) {
    struct sources sources;
    if (!sources_choose(&sources, &recorder->options, error))
        return NULL;
    struct sampler *sampler = zeroed(1, sizeof *sampler);
    sampler->recorder = recorder;
    sampler->sources = sources;
    sampler->find_threads = find_threads;
    recorder->settings.admits_recorder = sources.needs_leave;
    recorder->settings.traced = sources.ptrace && !sources.reach;
    recorder->settings.positions = sources.positions || may_need_positions(recorder, program);
    return sampler;
}

void sampler_destroy(struct sampler *sampler) {
    free(sampler);
}

static void start_sampling_stacks(struct sampler *sampler) {
    if (sampler->started)
        return;
    sampler->started = true;
    stacks_init(&sampler->stacks, sampler->recorder);
    start_thread(sample_stacks, sampler);
}

static bool samples_probed_stacks(const struct sampler *sampler) {
    return !sampler->sources.positions || (sampler->recorder->options.lines &&
                                           (sampler->sources.reach || sampler->sources.ptrace));
}

void sampler_prepare(struct recorder *recorder) {
    if (samples_probed_stacks(recorder->sampler))
        start_sampling_stacks(recorder->sampler);
}

void sampler_expect_unprobed(struct recorder *recorder) {
    start_sampling_stacks(recorder->sampler);
    STORE(recorder->sampler->newest_ns, now_ns());
}

void sampler_find_births(struct recorder *recorder, birth_handler *handle) {
    if (recorder->sampler->ready)
        events_peek_births(&recorder->sampler->events, handle, recorder);
}

bool sampler_has_thread(const struct recorder *recorder, uint32_t tid) {
    return sampled_thread_of(recorder->sampler, tid);
}

// Emptying the rings without need would lose the first samples of threads that are not yet known.
static void collect_for(struct sampler *sampler, const struct watched_thread *thread) {
    if (!thread->account.exit_ns)
        collect_events(sampler);
}

uint64_t sampler_end_of(struct recorder *recorder, const struct watched_thread *thread) {
    const struct time_account *account = &thread->account;
    collect_for(recorder->sampler, thread);
    if (account->exit_ns)
        return account->exit_ns;
    // What it ran after the last look is not guessed at, but noted as missing.
    return account->state == OS_RUNNING ? account->at_ns : (account->at_ns + now_ns()) / 2;
}

void sampler_add_thread(struct recorder *recorder, struct watched_thread *thread) {
    struct sampler *sampler = recorder->sampler;
    struct watched_process *process = thread->process;
    thread->by_position = thread->slot && sampler->sources.positions;
    int cpu = account_open(recorder, thread);
    thread->sampled_run_ns = thread->account.times.run_ns;
    if (thread->task.stat < 0) { // it has ended already, but the rings may have its samples
        thread->task.tid = thread->tid;
        thread->ended = thread->account.is_untimed = true;
    }
    if (thread->by_position && !thread->ended)
        position_sampler_begin(sampler, thread, cpu);
    if (thread->slot && !samples_probed_stacks(sampler))
        return;
    start_sampling_stacks(sampler);
    if (!process->sampled)
        process->sampled = zeroed(1, sizeof *process->sampled);
    process->sampled->threads++;
    process->sampled->has_leader |= thread->task.tid == process->pid && !thread->ended;
    thread->stack_index =
        1 + (uint32_t)VEC_PUSH(sampler->threads, (struct sampled_thread){.watched = thread});
    *map_at(&sampler->thread_of, thread->task.tid, 0) = thread->stack_index - 1;
    STORE(sampler->newest_ns, now_ns());
}

// Another thread may have its tid by now.
static void move_index(struct sampler *sampler, const struct watched_thread *thread, uint32_t to) {
    uint32_t *index = map_at(&sampler->thread_of, thread->task.tid, 0);
    if (*index == thread->stack_index - 1)
        *index = to;
}

void sampler_remove_thread(struct recorder *recorder, struct watched_thread *thread) {
    struct sampler *sampler = recorder->sampler;
    account_clear(&thread->account);
    if (!thread->stack_index)
        return;
    struct sampled_thread *entry = &sampler->threads.items[thread->stack_index - 1];
    account_clear(&entry->by_stack);
    thread->process->sampled->exposure.waiters -= entry->exposed.is_waiter;
    sampler->brief_threads +=
        thread->task.tid != thread->process->pid &&
        thread->account.times.run_ns < 2 * sampling_period(recorder, SOURCE_EVENTS);
    if (thread->task.tid == thread->process->pid)
        thread->process->sampled->has_leader = false;
    move_index(sampler, thread, NONE);
    *entry = sampler->threads.items[--sampler->threads.count];
    if (entry->watched != thread) {
        move_index(sampler, entry->watched, thread->stack_index - 1);
        entry->watched->stack_index = thread->stack_index;
    }
    thread->process->sampled->threads--;
    thread->stack_index = 0;
}

void sampler_remove_process(struct recorder *recorder, struct watched_process *process) {
    if (process->sampled)
        stacks_forget(&recorder->sampler->stacks, &process->sampled->code);
    free(process->sampled);
    process->sampled = NULL;
}

void sampler_before_exec(struct recorder *recorder, uint32_t pid) {
    recorder->sampler->exec_pid = pid;
    collect_events(recorder->sampler);
    recorder->sampler->exec_pid = 0;
}

bool sampler_saw_exec(const struct watched_process *process) {
    return process->sampled && process->sampled->exec_ns;
}

void sampler_settle(struct recorder *recorder, struct watched_thread *thread, uint64_t end_ns) {
    collect_for(recorder->sampler, thread);
    if (sampler_saw_exec(thread->process) && thread->process->sampled->exec_ns < end_ns) {
        end_ns = thread->process->sampled->exec_ns;
        thread->account.kernel = (struct position){0}; // some of that time is the next program's
    }
    account_settle(recorder, thread, end_ns);
}

void sampler_keep_stacks(struct recorder *recorder, const struct watched_thread *thread,
                         uint32_t root) {
    struct sampler *sampler = recorder->sampler;
    if (!thread->stack_index)
        return;
    const struct sampled_thread *entry = &sampler->threads.items[thread->stack_index - 1];
    bool only_lines = thread->by_position && entry->by != BY_POSITION;
    if (!only_lines &&
        (entry->by == BY_EVENTS || entry->by == BY_PTRACE || entry->by_stack.samples))
        recorder->profile.sample_sources |=
            1U << (entry->by == BY_EVENTS ? SOURCE_EVENTS : SOURCE_PTRACE);
    if (!thread->slot && entry->by == BY_EVENTS && recorder->options.source_chosen &&
        recorder->options.source == SOURCE_PROBES)
        profile_note(&recorder->profile,
                     "--sampler probes cannot time a program without probes, so events did.");
    tallies_add(&sampler->tallies, thread->by_position ? &entry->by_stack : &thread->account, root,
                only_lines     ? TALLY_LINES
                : thread->slot ? TALLY_PROBED
                               : TALLY_UNPROBED);
}

void sampler_keep_slice(struct recorder *recorder, struct slice slice) {
    timeline_add(&recorder->sampler->tallies.by_node, slice);
}

void sampler_control(struct recorder *recorder, enum meter_event event) {
    struct sampler *sampler = recorder->sampler;
    VEC_EACH (thread, sampler->threads) {
        sampler_settle(recorder, thread->watched, now_ns());
        if (event == METER_RESET) {
            account_clear(&thread->watched->account);
            account_clear(&thread->by_stack);
        }
    }
    if (event == METER_RESET)
        tallies_clear(&sampler->tallies);
}

void sampler_harvest(struct recorder *recorder) {
    struct sampler *sampler = recorder->sampler;
    join_samples(recorder, &sampler->stacks, &sampler->tallies);
}

void sampler_release(const struct recorder *recorder) {
    interrupts_await_release(&recorder->sampler->interrupts, ANY_THREAD);
}

void sampler_hold_off(struct recorder *recorder) {
    recorder_lock(recorder);
    recorder->sampler->holds_off++;
    recorder_unlock(recorder);
    sampler_release(recorder);
}

void sampler_carry_on(struct recorder *recorder) {
    recorder_lock(recorder);
    recorder->sampler->holds_off--;
    recorder_unlock(recorder);
}

void sampler_give_way(struct recorder *recorder, uint32_t tid) {
    struct sampler *sampler = recorder->sampler;
    recorder_lock(recorder);
    sampler->ways_given = tid ? sampler->ways_given + 1 : (uint32_t)excess(sampler->ways_given, 1);
    sampler->way_given_ns = now_ns();
    recorder_unlock(recorder);
    if (tid)
        interrupts_await_release(&sampler->interrupts, tid);
}
