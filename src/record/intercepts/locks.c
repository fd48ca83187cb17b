// Turns the locks' sites into rows of the profile. A lock may be named after another thread's path,
// so each thread's figures are kept aside until its process is harvested.
#include "protocol/locks.h"

#include "base/ticks.h"
#include "record/intercepts/lock_names.h"
#include "record/intercepts/state.h"

#include <sys/param.h>

struct lock_figures {
    uint64_t acquisitions, contended, waited, new_locks, caused;
};

struct taken_site {
    bool placed;
    uint32_t node;       // in the profile, for the latest thread that used the site
    uint32_t first_node; // and for the first
    struct lock_figures figures;
};

struct pending_use {
    uint32_t site, node;
    struct lock_figures figures;
};

// A wait that had not ended when its thread was harvested.
struct open_wait {
    uint32_t holder;
    uint64_t ticks;
};

struct pending {
    VEC(struct pending_use) uses;
    struct map use_of;
    VEC(struct open_wait) open_waits;
};

struct lock_harvest {
    struct taken_site sites[LOCK_SITES];
    struct pending processes[ARENA_PROCESSES];
    struct lock_names names;
};

static struct lock_tables *tables_of(const struct recorder *recorder) {
    return lock_tables(recorder->arena, &recorder->settings);
}

#define EACH_SITE(site, tables)                                                                    \
    for (uint32_t site = at_most(LOAD((tables)->site_pool.used), LOCK_SITES); (site)-- > 1;)

static uint64_t clock_at(const struct recorder *recorder, uint64_t ticks) {
    return lock_clock(LOAD(tables_of(recorder)->clock), ticks);
}

void locks_switch(struct recorder *recorder) {
    uint64_t ticks = ticks_now(), time = clock_at(recorder, ticks);
    STORE(tables_of(recorder)->clock, (int64_t)(recorder->on ? ticks - time : ~time));
}

void locks_start(struct recorder *recorder) {
    if (!recorder->on)
        locks_switch(recorder);
    recorder->intercepts->locks = zeroed(1, sizeof *recorder->intercepts->locks);
}

static struct lock_figures *pending_figures(struct lock_harvest *harvest, uint32_t process,
                                            uint32_t site) {
    struct pending *pending = &harvest->processes[process];
    uint32_t node = harvest->sites[site].node;
    return &ROW_AT(map_at(&pending->use_of, site, node), pending->uses,
                   (struct pending_use){.site = site, .node = node})
                ->figures;
}

static void take_figures(struct recorder *recorder, uint32_t number, struct lock_figures *sum) {
    const struct lock_site *site = &tables_of(recorder)->sites[number];
    struct lock_figures *taken = &recorder->intercepts->locks->sites[number].figures;
    sum->caused += take(&site->caused, &taken->caused);
    sum->contended += take(&site->contended, &taken->contended);
    sum->waited += take(&site->waited, &taken->waited);
    sum->acquisitions += take(&site->acquisitions, &taken->acquisitions);
    sum->new_locks += take(&site->new_locks, &taken->new_locks);
}

static void add_open_wait(struct recorder *recorder, const struct imported_thread *imported) {
    struct lock_harvest *harvest = recorder->intercepts->locks;
    const struct lock_thread *shared = &tables_of(recorder)->threads[imported->thread->slot];
    uint32_t process = imported->thread->process->slot;
    uint32_t site = LOAD(shared->waiting_site) % LOCK_SITES;
    uint64_t since = LOAD(shared->waiting_since);
    if (!since || !harvest->sites[site].placed)
        return;
    uint64_t ticks = excess(clock_at(recorder, imported->end_ticks),
                            MAX(since, LOAD(tables_of(recorder)->counting_since)));
    pending_figures(harvest, process, site)->waited += ticks;
    VEC_PUSH(harvest->processes[process].open_waits,
             (struct open_wait){LOAD(shared->holding_site) % LOCK_SITES, ticks});
}

static uint32_t newest_site(const struct recorder *recorder, uint32_t node) {
    return node < arena_node_count(&recorder->settings)
               ? LOAD(tables_of(recorder)->newest_site_of_node[node]) % LOCK_SITES
               : 0;
}

static bool is_in_open_wait(const struct recorder *recorder, uint32_t site) {
    const struct lock_thread *threads = tables_of(recorder)->threads;
    for (uint32_t i = at_most(LOAD(recorder->arena->thread_pool.used), ARENA_THREADS); i-- > 1;)
        if (LOAD(threads[i].waiting_since) &&
            (LOAD(threads[i].waiting_site) == site || LOAD(threads[i].holding_site) == site))
            return true;
    return false;
}

bool locks_need_node(const struct recorder *recorder, uint32_t node) {
    const struct lock_site *sites = tables_of(recorder)->sites;
    uint32_t budget = LOCK_SITES;
    for (uint32_t site = newest_site(recorder, node); site && budget; budget--) {
        const struct lock_figures *taken = &recorder->intercepts->locks->sites[site].figures;
        if (LOAD(sites[site].waited) != taken->waited ||
            LOAD(sites[site].caused) != taken->caused || is_in_open_wait(recorder, site))
            return true;
        site = LOAD(sites[site].next) % LOCK_SITES;
    }
    return false;
}

void locks_harvest_thread(struct recorder *recorder, const struct imported_thread *imported) {
    struct lock_harvest *harvest = recorder->intercepts->locks;
    struct lock_tables *tables = tables_of(recorder);
    uint32_t budget = LOCK_SITES; // a damaged list may be endless
    struct map siblings = {0};
    profile_add_figure(&recorder->profile, NONE, METRIC_CONTENDED, 0);
    profile_add_figure(&recorder->profile, NONE, METRIC_LOCK_WAIT, 0);
    for (uint32_t i = 0; i < imported->visits->count; i++) {
        uint32_t site = newest_site(recorder, imported->visits->items[i].node);
        uint32_t node = site ? node_of_caller(imported, i, &siblings) : NONE;
        for (; site && node != NONE && budget; budget--) {
            struct taken_site *taken = &harvest->sites[site];
            taken->first_node = taken->placed ? taken->first_node : node;
            taken->node = node;
            taken->placed = true;
            take_figures(recorder, site,
                         pending_figures(harvest, imported->thread->process->slot, site));
            site = LOAD(tables->sites[site].next) % LOCK_SITES;
        }
    }
    map_free(&siblings);
    add_open_wait(recorder, imported);
    if (imported->ended)
        tables->threads[imported->thread->slot] = (struct lock_thread){0};
}

// The row for the locks of a site. After a reset, the path that first used them may be unknown; the
// site's own then stands for it.
static uint32_t lock_row(struct recorder *recorder, uint32_t number) {
    struct lock_harvest *harvest = recorder->intercepts->locks;
    const struct lock_site *site = &tables_of(recorder)->sites[number];
    struct lock_name name = {LOAD(site->name.module), LOAD(site->name.place)};
    struct lock lock = {.module = NONE, .first_use = NONE, .kind = LOAD(site->kind) % LOCK_KINDS};
    if (!name.module) {
        const struct taken_site *first = &harvest->sites[newest_site(recorder, name.place)];
        name.place = lock.first_use = (first->placed ? first : &harvest->sites[number])->first_node;
    }
    uint32_t *slot =
        row_slot(recorder, LOCK_ROWS, name.module, (uint64_t)lock.kind << 32 | name.place);
    if (*slot == NONE) {
        if (name.module && !name_static_lock(&harvest->names, recorder, name, &lock))
            lock.first_use = harvest->sites[number].first_node;
        *slot = (uint32_t)VEC_PUSH(recorder->profile.locks.locks, lock);
    }
    return *slot;
}

static struct lock_use *use_row(struct recorder *recorder, uint32_t lock, uint32_t node) {
    return ROW_AT(row_slot(recorder, LOCK_USE_ROWS, lock, node), recorder->profile.locks.uses,
                  (struct lock_use){.lock = lock, .node = node});
}

static enum futex_use purpose_of(struct recorder *recorder, const struct pending_use *use) {
    if (LOAD(tables_of(recorder)->sites[use->site].kind) != LOCK_FUTEX || !use->figures.waited)
        return FUTEX_FOR_LOCK;
    enum futex_use purpose = futex_use_at(&recorder->profile, use->node);
    if (purpose == FUTEX_FOR_UNKNOWN)
        profile_note(&recorder->profile,
                     "Some waits on futexes are in code without symbols. They are shown as locks, "
                     "but may be waits on condition variables.");
    return purpose;
}

static void add_use(struct recorder *recorder, const struct pending_use *pending) {
    const struct lock_figures *figures = &pending->figures;
    enum futex_use purpose = purpose_of(recorder, pending);
    if (!(figures->acquisitions | figures->waited | figures->caused | figures->new_locks) ||
        purpose == FUTEX_FOR_EVENT)
        return;
    uint32_t index = lock_row(recorder, pending->site);
    struct lock *lock = &recorder->profile.locks.locks.items[index];
    if (purpose == FUTEX_FOR_SEMAPHORE) // only its waiters can tell, and its wakers share the row
        lock->kind = LOCK_FUTEX_SEMAPHORE;
    lock->count = lock->module == NONE ? lock->count + figures->new_locks : 1;
    uint64_t wait_ns = clock_to_ns(&recorder->clock, figures->waited);
    struct lock_use *use = use_row(recorder, index, pending->node);
    use->acquisitions += figures->acquisitions;
    use->contended += figures->contended;
    use->wait_ns += wait_ns;
    use->caused_ns += clock_to_ns(&recorder->clock, figures->caused);
    add_figure(recorder, pending->node, METRIC_CONTENDED, figures->contended);
    add_figure(recorder, pending->node, METRIC_LOCK_WAIT, wait_ns);
}

// Part of an open wait may have been charged already, if the lock has changed hands since it began.
// So its holder gets no more than the lock has left.
static void charge_open_waits(struct recorder *recorder, const struct pending *pending) {
    const struct taken_site *sites = recorder->intercepts->locks->sites;
    VEC_EACH (wait, pending->open_waits) {
        if (!sites[wait->holder].placed)
            continue;
        uint32_t lock = lock_row(recorder, wait->holder);
        uint64_t waited = 0, caused = 0;
        VEC_EACH (use, recorder->profile.locks.uses) {
            waited += use->lock == lock ? use->wait_ns : 0;
            caused += use->lock == lock ? use->caused_ns : 0;
        }
        uint64_t ns = MIN(clock_to_ns(&recorder->clock, wait->ticks), excess(waited, caused));
        use_row(recorder, lock, sites[wait->holder].node)->caused_ns += ns;
    }
}

static void free_pending(struct pending *pending) {
    VEC_FREE(pending->uses);
    VEC_FREE(pending->open_waits);
    map_free(&pending->use_of);
}

void locks_harvest_process(struct recorder *recorder, const struct watched_process *process) {
    struct lock_harvest *harvest = recorder->intercepts->locks;
    const struct lock_tables *tables = tables_of(recorder);
    struct pending *pending = &harvest->processes[process->slot];
    // A holder can be charged after its thread has ended.
    EACH_SITE(site, tables)
    if (LOAD(tables->site_owners[site]) == process->slot && harvest->sites[site].placed)
        take_figures(recorder, site, pending_figures(harvest, process->slot, site));
    VEC_EACH (use, pending->uses)
        add_use(recorder, use);
    charge_open_waits(recorder, pending);
    free_pending(pending);
    const struct lock_process *shared = &tables->processes[process->slot];
    note_loss(recorder, process, LOAD(shared->without_site), GAP_LOCKS,
              "calls on locks are in no figure");
    note_loss(recorder, process, LOAD(shared->without_state), GAP_LOCKS,
              "calls on locks are counted under their own paths, and have no holders");
}

void locks_release(struct recorder *recorder, uint32_t process) {
    struct lock_tables *tables = tables_of(recorder);
    EACH_SITE(site, tables) {
        if (LOAD(tables->site_owners[site]) != process)
            continue;
        uint32_t node = LOAD(tables->sites[site].node);
        if (node < arena_node_count(&recorder->settings))
            STORE(tables->newest_site_of_node[node], 0);
        tables->sites[site] = (struct lock_site){0};
        recorder->intercepts->locks->sites[site] = (struct taken_site){0};
        STORE(tables->site_owners[site], 0);
        if (site < LOAD(tables->site_pool.hint))
            STORE(tables->site_pool.hint, site);
        STORE(tables->full, false);
    }
    tables->processes[process] = (struct lock_process){0};
}

void locks_reset(struct recorder *recorder) {
    struct lock_harvest *harvest = recorder->intercepts->locks;
    struct lock_tables *tables = tables_of(recorder);
    EACH_SITE(site, tables) {
        take_figures(recorder, site, &(struct lock_figures){0});
        harvest->sites[site].placed = false;
    }
    EACH_PROCESS (process, recorder) {
        free_pending(&harvest->processes[(*process)->slot]);
        tables->processes[(*process)->slot] = (struct lock_process){0};
    }
    STORE(tables->counting_since, clock_at(recorder, ticks_now()));
}
