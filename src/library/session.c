#include "library/session.h"

#include "library/clock.h"
#include "library/inherit.h"
#include "library/names.h"
#include "library/output.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma weak tare_runtime_meters
#pragma weak tare_runtime_event

// Until the environment has been read, the gate is open so that an early meter finds its way here.
static const uint64_t OPEN_GATE = 0, CLOSED_GATE = 1;
const uint64_t *tare_gate_ = &OPEN_GATE;

static void *(*runtime_meters)(void);
static void (*runtime_event)(int);

static struct meter_arena *current;
static bool shared; // with a recorder, which then writes the profile

void *map_sparse(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

uint32_t arena_allocate(struct meter_arena *arena, size_t size) {
    enum { CACHE_LINE = 64 }; // so that no two threads write to one
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    for (uint64_t used = LOAD(arena->header.used); sizeof *arena + used + size <= METER_ARENA_SIZE;)
        if (SWAP_IF(arena->header.used, &used, used + size))
            return (uint32_t)(sizeof *arena + used);
    return 0;
}

static void open_arena(struct meter_arena *arena, bool recording) {
    if (!arena || !names_open(arena)) {
        if (recording)
            dprintf(STDERR_FILENO, "tare: no meters are recorded: cannot map %d MB: %s\n",
                    METER_ARENA_SIZE >> 20, strerror(errno));
        STORE(tare_gate_, &CLOSED_GATE);
        STORE(current, NULL);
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
    STORE(current, arena);
    STORE(tare_gate_, &header->gate);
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
    struct heirloom thread;
} forking = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void before_fork(void) {
    pthread_mutex_lock(&forking.lock);
    forking.recording = is_recording();
    heirloom_take(&forking.thread);
}

static void in_parent(void) {
    pthread_mutex_unlock(&forking.lock);
}

static void in_child(void) {
    int saved = errno;
    struct meter_arena *parents = current;
    bool was_private = !shared;
    output_forked();
    if (parents) {
        open_arena(new_region(), forking.recording);
        // A signal handler that forks returns to a meter that still writes to the old arena.
        if (was_private && !lane_held_at())
            munmap(parents, METER_ARENA_SIZE);
        heirloom_restore(&forking.thread);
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

static void configure(void) {
    find_runtime();
    lanes_begin();
    pthread_atfork(before_fork, in_parent, in_child);
    bool wanted = output_configure();
    if (wanted || runtime_meters) {
        struct meter_arena *arena = new_region();
        open_arena(arena, wanted || shared);
    } else {
        STORE(tare_gate_, &CLOSED_GATE);
    }
}

static void open_on_demand(void) {
    if (!current)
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
    struct meter_arena *arena = session_arena_if_open();
    lanes_end();
    // A child that skipped the fork handlers still has its parent's figures.
    if (!arena || arena->header.pid != (uint64_t)getpid())
        return;
    cpu_store(&arena->header.latest_cpu, meter_cpu(&arena->header));
    STORE(arena->header.exited, true);
    output_at_exit(!shared);
}

struct meter_arena *session_arena_if_open(void) {
    return LOAD(current);
}

struct meter_arena *session_arena(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!LOAD(current)) {
        session_begin();
        run_once(&once, open_on_demand);
    }
    return LOAD(current);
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
    struct meter_arena *arena = session_arena_if_open();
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
