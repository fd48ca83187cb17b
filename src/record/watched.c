#include "record/watched.h"

#include <sys/param.h>

struct watched {
    VEC(struct program) programs;
    struct watched_process *processes[ARENA_PROCESSES];
    uint32_t process_slots; // how many have been in use
    struct watched_thread *thread_of_slot[ARENA_THREADS];
    struct watched_thread *threads[ARENA_THREADS + 1];
    uint32_t thread_count;
};

struct watched *watched_create(void) {
    return zeroed(1, sizeof(struct watched));
}

void watched_destroy(struct watched *watched) {
    VEC_FREE(watched->programs);
    free(watched);
}

uint32_t watched_add_program(struct watched *watched, struct program program) {
    return (uint32_t)VEC_PUSH(watched->programs, program);
}

uint32_t watched_program_count(const struct watched *watched) {
    return (uint32_t)watched->programs.count;
}

struct program *watched_program(const struct watched *watched, uint32_t index) {
    return &watched->programs.items[index];
}

void watched_set_process(struct watched *watched, uint32_t slot, struct watched_process *process) {
    watched->processes[slot] = process;
    watched->process_slots = MAX(watched->process_slots, slot + 1);
}

struct watched_process *watched_process(const struct watched *watched, uint32_t slot) {
    return watched->processes[slot % ARENA_PROCESSES];
}

struct watched_process *const *watched_next_process(const struct watched *watched,
                                                    struct watched_process *const *previous) {
    for (struct watched_process *const *next = previous ? previous + 1 : watched->processes;
         next < watched->processes + watched->process_slots; next++)
        if (*next)
            return next;
    return NULL;
}

void watched_add_thread(struct watched *watched, struct watched_thread *thread) {
    watched->threads[watched->thread_count++] = watched->thread_of_slot[thread->slot] = thread;
}

struct watched_thread *watched_thread(const struct watched *watched, uint32_t slot) {
    return watched->thread_of_slot[slot % ARENA_THREADS];
}

struct watched_thread *const *watched_threads(const struct watched *watched) {
    return watched->threads;
}

void watched_remove_threads(struct watched *watched,
                            bool (*ends)(struct watched_thread *thread, void *context),
                            void *context) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < watched->thread_count; i++) {
        struct watched_thread *thread = watched->threads[i];
        uint32_t slot = thread->slot;
        if (ends(thread, context))
            watched->thread_of_slot[slot] = NULL;
        else
            watched->threads[kept++] = thread;
    }
    while (watched->thread_count > kept)
        watched->threads[--watched->thread_count] = NULL;
}
