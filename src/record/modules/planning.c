#include "record/modules/planning.h"

#include "base/atomics.h"
#include "base/compare.h"
#include "base/cpus.h"
#include "base/descriptors.h"
#include "base/now.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { REPORT_EVERY = 500 * MILLISECOND, SLOW_TO_PLAN = 8 << 20 };

struct queue {
    VEC(struct planning_job *) jobs; // the largest first, so that the CPUs finish together
    size_t taken;
    uint64_t start_ns;
    progress_reporter *report;
    void *context;
    bool reported;
};

static int largest_first(const void *left, const void *right) {
    const struct planning_job *const *a = left, *const *b = right;
    return COMPARE_KEYS(((*b)->file_size), ((*a)->file_size));
}

// A plan has no size if its file could not be opened, which may succeed another time.
void planning_keep(struct planning_job *job) {
    if (!job->doubtful && job->stored.plan->module_size)
        job->unkept = !cache_keep(&job->source, &job->stored);
}

static void *make_plans(void *argument) {
    struct queue *queue = argument;
    for (size_t number; (number = FETCH_ADD(queue->taken, 1)) < queue->jobs.count;) {
        struct planning_job *job = queue->jobs.items[number];
        const struct plan_source *source = &job->source;
        job->doubtful = descriptors_are_short();
        job->stored = (struct stored_plan){
            .plan = plan_make(source->file, source->path, &source->options, cache_analyse),
            .trailer.reads_mappings = module_reads_mappings(source->file),
            .file = -1};
        job->doubtful |= descriptors_are_short();
        if (!plan_is_kept_fixed_up(job->stored.plan))
            planning_keep(job);
        STORE(job->made, true);
    }
    return NULL;
}

static void report_progress(struct queue *queue) {
    const char *current = NULL;
    size_t done = 0;
    VEC_EACH (job, queue->jobs) {
        if (LOAD((*job)->made))
            done++;
        else if (!current)
            current = basename((*job)->source.path);
    }
    if (!current)
        return;
    char *text = text_of("planning %.32s, once (%zu of %zu done, %.0f s)", current, done,
                         queue->jobs.count, (double)(now_ns() - queue->start_ns) / SECOND);
    queue->report(queue->context, text);
    queue->reported = true;
    free(text);
}

static void wait_for(struct queue *queue, pthread_t worker) {
    for (;; report_progress(queue)) {
        struct timespec limit;
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec += (limit.tv_nsec + REPORT_EVERY) / SECOND;
        limit.tv_nsec = (limit.tv_nsec + REPORT_EVERY) % SECOND;
        if (pthread_timedjoin_np(worker, NULL, &limit) == 0)
            return;
    }
}

bool planning_run(struct planning_job *jobs, size_t count, progress_reporter *report,
                  void *context) {
    struct queue queue = {.start_ns = now_ns(), .report = report, .context = context};
    for (struct planning_job *job = jobs; job < jobs + count; job++)
        if (!cache_find(&job->source, &job->stored))
            VEC_PUSH(queue.jobs, job);
    if (!queue.jobs.count)
        return false;
    VEC_SORT(queue.jobs, largest_first);
    if (queue.jobs.items[0]->file_size > SLOW_TO_PLAN)
        report_progress(&queue);
    pthread_t workers[MOST_WORKERS];
    size_t started = 0;
    while (started < worker_count() && started < queue.jobs.count &&
           pthread_create(&workers[started], NULL, make_plans, &queue) == 0)
        started++;
    if (!started)
        make_plans(&queue);
    while (started)
        wait_for(&queue, workers[--started]);
    if (queue.reported)
        report(context, "");
    VEC_FREE(queue.jobs);
    return true;
}
