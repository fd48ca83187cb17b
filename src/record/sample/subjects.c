// The sampled processes. Nothing inside them reports, so their doings are read from /proc.
#include "record/sample/watcher.h"

#include "base/ticks.h"
#include "record/harvest/harvest.h"
#include "record/tracker.h"

#include <stdio.h>
#include <time.h>

// The auxiliary vector holds the addresses of the program and of its stack. 0 if it is hidden.
static uint64_t image_of(uint32_t tid) {
    uint64_t words[128] = {0}, image = 0;
    read_proc((char *)words, sizeof words, "/proc/%u/auxv", tid);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        image = image * 31 + words[i];
    return image;
}

static void read_cpu_time(struct subject *subject) {
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)subject->process.pid, &clock) == 0 &&
        clock_gettime(clock, &time) == 0)
        subject->cpu_ns = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

struct subject *subject_of(const struct watcher *watcher, uint32_t pid) {
    VEC_EACH (subject, watcher->subjects)
        if ((*subject)->process.pid == pid && (*subject)->kind)
            return *subject;
    return NULL;
}

static bool has_rows(const struct subject *subject) {
    return subject->kind == SUBJECT_UNPROBED || subject->kind == SUBJECT_ATTACHED;
}

static void find_threads(struct watcher *watcher, struct subject *subject, bool newborn) {
    struct map known = {0};
    VEC_EACH (thread, subject->threads)
        *map_at(&known, thread->watched.tid, 0) = 0;
    tids_t tids = tracee_list_threads((pid_t)subject->process.pid);
    VEC_EACH (tid, tids)
        if (map_get(&known, (uint32_t)*tid, 0) == NONE)
            sampled_begin(watcher, subject, (uint32_t)*tid, newborn);
    VEC_FREE(tids);
    map_free(&known);
}

static void find_children(struct watcher *watcher, const struct task *task) {
    char *path = text_of("/proc/%u/task/%u/children", task->pid, task->tid), *word = NULL;
    FILE *list = fopen(path, "re");
    for (size_t size = 0; list && getdelim(&word, &size, ' ', list) > 0;) {
        uint32_t pid = (uint32_t)strtoul(word, NULL, 10);
        if (!subject_of(watcher, pid) && image_of(pid))
            subject_begin(watcher, pid, SUBJECT_UNPROBED, true);
    }
    if (list)
        fclose(list);
    free(word);
    free(path);
}

struct subject *subject_begin(struct watcher *watcher, uint32_t pid, enum subject_kind kind,
                              bool newborn) {
    struct recorder *recorder = watcher->recorder;
    struct subject *subject = zeroed(1, sizeof *subject);
    *subject = (struct subject){.kind = kind,
                                .image = image_of(pid),
                                .newborn = newborn,
                                .process = {.pid = pid, .row = NONE, .start_ticks = ticks_now()}};
    if (kind == SUBJECT_UNPROBED && !subject->image) // its exec is not yet done
        subject->kind = SUBJECT_EXEC;
    if (has_rows(subject)) {
        subject->process.program = track_program(recorder, pid) - 1;
        subject->process.parent_pid = recorder->programs.items[subject->process.program].parent_pid;
    }
    if (!newborn)
        read_cpu_time(subject);
    subject->seen_cpu_ns = subject->cpu_ns;
    watcher->newest_ns = now_ns();
    VEC_PUSH(watcher->subjects, subject);
    return subject;
}

void subject_end(struct watcher *watcher, struct subject *subject, bool ended) {
    subject->layout.is_past = image_of(subject->process.pid) != subject->image;
    VEC_EACH (thread, subject->threads)
        sampled_end(watcher, subject, thread, ended);
    if (has_rows(subject))
        harvest_process(watcher->recorder, &subject->process, ticks_now());
    uint64_t unseen_ns = excess(subject->cpu_ns, subject->seen_cpu_ns);
    subject->seen_cpu_ns += unseen_ns;
    if (subject->kind != SUBJECT_PROBED)
        watcher->unseen_ns += unseen_ns;
    VEC_FREE(subject->threads);
    layout_free(&subject->layout);
    subject->kind = SUBJECT_NONE;
}

// The first thread stays listed for as long as its process, so it is kept until then.
static void drop_ended_threads(struct watcher *watcher, struct subject *subject) {
    size_t kept = 0;
    VEC_EACH (thread, subject->threads) {
        if (thread->watched.ended && thread->watched.tid != subject->process.pid)
            sampled_end(watcher, subject, thread, true);
        else
            subject->threads.items[kept++] = *thread;
    }
    subject->threads.count = kept;
}

static void search(struct watcher *watcher, struct subject *subject) {
    find_threads(watcher, subject, subject->threads.count || subject->newborn);
    read_cpu_time(subject);
    VEC_EACH (thread, subject->threads)
        if (subject->kind == SUBJECT_UNPROBED)
            find_children(watcher, &thread->watched.task);
}

static void update(struct watcher *watcher, struct subject *subject, bool searching) {
    uint32_t pid = subject->process.pid;
    if (!track_is_alive(watcher->recorder, pid)) {
        read_cpu_time(subject);
        subject_end(watcher, subject, true);
        return;
    }
    uint64_t image = image_of(pid);
    if (image && image != subject->image) {
        enum subject_kind next = subject->kind == SUBJECT_EXEC ? SUBJECT_UNPROBED : subject->kind;
        subject_end(watcher, subject, true);
        if (next != SUBJECT_PROBED)
            subject_begin(watcher, pid, next, !subject->image)->seen_cpu_ns = subject->seen_cpu_ns;
    } else if (subject->kind != SUBJECT_EXEC && watcher->prepared) {
        if (searching || !subject->threads.count)
            search(watcher, subject);
        drop_ended_threads(watcher, subject);
    }
}

void subjects_update(struct watcher *watcher, bool searching) {
    size_t kept = 0;
    for (size_t i = 0; i < watcher->subjects.count; i++) // more may be added meanwhile
        if (watcher->subjects.items[i]->kind)
            update(watcher, watcher->subjects.items[i], searching);
    VEC_EACH (subject, watcher->subjects) {
        if ((*subject)->kind)
            watcher->subjects.items[kept++] = *subject;
        else
            free(*subject);
    }
    watcher->subjects.count = kept;
}
