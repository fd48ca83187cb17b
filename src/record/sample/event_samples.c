// Gives what perf events report to the threads that it is about.
#include "record/sample/sampler_state.h"

enum {
    DEEP = 4096,          // frames
    TIME_PER_FRAME = 250, // nanoseconds; a few times what unwinding one takes
};

// Unwinding a very deep stack takes longer than a period, and the rings would overflow. So for that
// long, a sample from about the same depth adds to the last one.
static bool joins_deep_hit(struct sampled_thread *thread, const struct event *event) {
    struct time_account *account = &thread->watched->account;
    uint64_t pointer = event->sample.registers.values[DWARF_STACK_POINTER];
    if (event->sample.at_ns >= thread->deep_until_ns || !account->hits.count ||
        pointer - thread->deep_pointer + STACK_COPY_SIZE > 2UL * STACK_COPY_SIZE)
        return false;
    account->hits.items[account->hits.count - 1].weight_ns += event->period_ns;
    return true;
}

static void take_event_sample(struct sampler *sampler, struct sampled_thread *thread,
                              struct event *event) {
    struct time_account *account = &thread->watched->account;
    if (event->period_ns == HURRIED_PERIOD)
        thread->hurried_ns = event->sample.at_ns;
    else if (event->sample.at_ns < thread->hurried_ns + 2UL * HURRIED_PERIOD)
        return; // its time has been sampled once already
    account->period_ns = account->period_ns ? event->period_ns : 0;
    if (joins_deep_hit(thread, event))
        return;
    thread->deep_pointer = event->sample.registers.values[DWARF_STACK_POINTER];
    take_hit(sampler, thread, &event->sample,
             (struct hit){.weight_ns = event->period_ns, .in_kernel = event->in_kernel});
    size_t frames = sampler->stacks.frames.count;
    thread->deep_until_ns = frames > DEEP ? event->sample.at_ns + frames * TIME_PER_FRAME : 0;
}

static void handle_event(void *argument, struct event *event) {
    struct sampler *sampler = argument;
    struct sampled_thread *thread = sampled_thread_of(sampler, event->sample.tid);
    if (!thread)
        return;
    struct watched_process *process = thread->watched->process;
    if (event->kind == EVENT_SAMPLE && thread->by == BY_NOTHING_YET &&
        events_is_covered(&sampler->events, event->sample.tid))
        choose_means(sampler, thread); // it may end before it is looked at
    if (event->kind == EVENT_SAMPLE)
        take_event_sample(sampler, thread, event);
    else if (event->kind == EVENT_NEW_CODE)
        process->sampled->code.space.stale = true;
    else if (event->kind == EVENT_EXIT && event->sample.tid != process->pid)
        thread->watched->account.exit_ns = event->sample.at_ns;
    else if (event->kind == EVENT_EXEC && !process->slot && !process->sampled->exec_ns &&
             event->sample.at_ns > clock_monotonic(&sampler->recorder->clock, process->start_ticks))
        process->sampled->exec_ns = event->sample.at_ns;
}

void collect_events(struct sampler *sampler) {
    if (sampler->ready)
        events_drain(&sampler->events, handle_event, sampler);
}

// A new thread has its first event after a whole period. So while many end sooner, they get
// events that come faster.
void adjust_events(struct sampler *sampler, uint64_t now) {
    enum { MANY_BRIEF = 32, BRIEF_SPAN = 200 * MILLISECOND };
    if (sampler->brief_threads >= MANY_BRIEF)
        sampler->hurried_until_ns = now + BRIEF_SPAN;
    if (sampler->brief_threads >= MANY_BRIEF || now - sampler->brief_since_ns > BRIEF_SPAN) {
        sampler->brief_threads = 0;
        sampler->brief_since_ns = now;
    }
    if (now >= sampler->hurried_until_ns)
        events_relax(&sampler->events);
    else if (sampler->events.last_starter && !sampler->recorder->options.rate)
        events_hurry(&sampler->events, sampler->events.last_starter);
}
