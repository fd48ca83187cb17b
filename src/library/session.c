#include "library/session.h"

#include "library/clock.h"
#include "library/inherit.h"
#include "library/names.h"
#include "library/output.h"
#include "library/spans.h"
#include "library/states.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma weak tare_runtime_meters
#pragma weak tare_runtime_event

static void *(*runtime_meters)(void);
static void (*runtime_event)(int);

static bool shared; // with a recorder, which then writes the profile

static void open_arena(struct meter_arena *arena, bool recording) {
    if (!arena || !names_open(arena)) {
        if (recording)
            dprintf(STDERR_FILENO, "tare: no meters are recorded: cannot map %d MB: %s\n",
                    METER_ARENA_SIZE >> 20, strerror(errno));
        arena_use(NULL);
        return;
    }
    struct meter_header *header = &arena->header;
    header->clock_cost = clock_begin();
    header->pid = (uint64_t)getpid();
    header->pauses.log = arena_allocate(arena, METER_PAUSE_LOG * sizeof(struct pause_mark));
    if (!recording)
        meters_control(arena, METER_STOP);
    header->opened_at = arena_now(arena);
    STORE(arena->version, METER_LAYOUT_VERSION);
    arena_use(arena);
}

static struct meter_arena *new_region(void) {
    void *region = runtime_meters ? runtime_meters() : NULL;
    shared = region;
    return region ? region : map_sparse(METER_ARENA_SIZE);
}

// What a child inherits. It is copied before the fork, since a shared arena goes on changing.
static struct {
    pthread_mutex_t lock;
    bool recording;
    struct inheritance thread;
} forking = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void before_fork(void) {
    pthread_mutex_lock(&forking.lock);
    forking.recording = is_recording();
    inheritance_save(&forking.thread);
}

static void in_parent(void) {
    pthread_mutex_unlock(&forking.lock);
}

static void in_child(void) {
    int saved = errno;
    struct meter_arena *parents = arena_if_open();
    bool was_private = !shared;
    output_forked();
    if (parents) {
        open_arena(new_region(), forking.recording);
        // A signal handler that forks returns to a meter that still writes to the old arena.
        if (was_private && !thread_held_at())
            munmap(parents, METER_ARENA_SIZE);
        inheritance_restore(&forking.thread);
    }
    pthread_mutex_unlock(&forking.lock);
    errno = saved;
}

// mold settles a program's weak references as it links, so they alone would not do.
static void find_runtime(void) {
    runtime_meters = tare_runtime_meters;
    runtime_event = tare_runtime_event;
    if (!runtime_meters && (runtime_meters = dlsym(RTLD_DEFAULT, "tare_runtime_meters")))
        runtime_event = dlsym(RTLD_DEFAULT, "tare_runtime_event");
    if (!runtime_event)
        dlerror(); // the failure is not the program's to find
}

static void end_open_intervals(struct thread_meters *meters) {
    spans_end_all(meters);
    states_end(meters);
}

static void configure(void) {
    find_runtime();
    threads_begin(end_open_intervals);
    pthread_atfork(before_fork, in_parent, in_child);
    bool wanted = output_configure();
    if (wanted || runtime_meters) {
        struct meter_arena *arena = new_region();
        open_arena(arena, wanted || shared);
    } else {
        arena_use(NULL);
    }
}

static void open_on_demand(void) {
    if (!arena_if_open())
        open_arena(new_region(), false);
}

// Setting up may call the program's malloc, and that may use a meter.
static void run_once(pthread_once_t *once, void (*step)(void)) {
    static __thread bool inside;
    if (inside)
        return;
    int saved = errno;
    inside = true;
    pthread_once(once, step);
    inside = false;
    errno = saved;
}

// 101 is the first constructor that a program may have, and the last destructor.
__attribute__((constructor(101))) static void session_begin(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    run_once(&once, configure);
}

__attribute__((destructor(101))) static void session_end(void) {
    struct meter_arena *arena = arena_if_open();
    threads_end();
    // A child that skipped the fork handlers still has its parent's figures.
    if (!arena || arena->header.pid != (uint64_t)getpid())
        return;
    cpu_store(&arena->header.latest_cpu, meter_cpu(&arena->header));
    STORE(arena->header.exited, true);
    output_at_exit(!shared);
}

struct meter_arena *session_arena(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!arena_if_open()) {
        session_begin();
        run_once(&once, open_on_demand);
    }
    return arena_if_open();
}

tare_id tare_name(const char *text) {
    struct meter_arena *arena = text ? session_arena() : NULL;
    return arena ? name_intern(arena, text) : 0;
}

void tare_thread(const char *type, int64_t id) {
    tare_id name = tare_name(type);
    struct thread_meters *meters = session_arena() ? thread_enter() : NULL;
    if (!meters)
        return;
    struct meter_thread *thread = arena_at(meters->arena, meters->shared.thread);
    if (thread->tid) {
        STORE(thread->id, id);
        STORE(thread->type, name);
    }
    thread_leave(meters);
}

static int control(enum meter_event event) {
    int saved = errno;
    struct meter_arena *arena = session_arena();
    int was_recording = arena && meters_control(arena, event);
    if (runtime_event)
        runtime_event((int)event);
    errno = saved;
    return was_recording;
}

int tare_start(void) {
    return control(METER_START);
}

int tare_stop(void) {
    return control(METER_STOP);
}

int tare_reset(void) {
    return control(METER_RESET);
}

void tare_ready(void) {
    session_begin();
    if (runtime_event)
        control(METER_READY);
}

void tare_clear(unsigned groups) {
    struct meter_arena *arena = arena_if_open();
    if (arena)
        meter_clear(&arena->header, groups);
}

void tare_profile(void (*function)(void *), void *argument) {
    tare_stop();
    tare_reset();
    tare_start();
    function(argument);
    tare_stop();
}
