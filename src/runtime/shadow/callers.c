#include "runtime/shadow/callers.h"

#include "runtime/shadow/bounds.h"
#include "runtime/shadow/call_sites.h"
#include "runtime/shadow/region.h"
#include "runtime/tree/tree.h"

enum {
    WORD = sizeof(uintptr_t),
    LARGEST_FRAME = 1 << 20,
    SHORT_SEARCH = 1 << 11,
    LONGEST_SEARCH = 1 << 16
};

struct walk {
    struct machine_frame frame;
    bool interrupted; // the frame's address is no return address
    bool afresh;
    uint32_t first_open;
    uintptr_t readable_page; // the last that was read
};

// A stack that the program has made may end anywhere, even within a frame: a function that changes
// stacks seldom says so in its table. Where a call has filled a slot, there is stack.
static bool may_read(struct walk *walk, uintptr_t address) {
    if (!is_on_own_stack(address) && address / PAGE != walk->readable_page &&
        !slot_of(address)->word && !is_readable(address))
        return false;
    walk->readable_page = address / PAGE;
    return true;
}

// A table can be wrong, so nothing is read that might lie off the stack.
static bool is_further_up(struct walk *walk, const struct call_site *site, uintptr_t address) {
    uintptr_t sp = walk->frame.sp;
    if (site->is_ours)
        return true;
    return address >= sp && address % WORD == 0 &&
           (is_on_own_stack(sp) ? is_on_own_stack(address) : address - sp < LARGEST_FRAME) &&
           may_read(walk, address);
}

// Where the frame's own return address lies, or 0.
static uintptr_t return_place(struct walk *walk, const struct call_site *site) {
    const struct machine_frame *frame = &walk->frame;
    if (site->base == RETURN_UNKNOWN || site->base == RETURN_NONE)
        return 0;
    uintptr_t place =
        (site->base == RETURN_FROM_STACK ? frame->sp : frame->fp) + (uintptr_t)site->offset;
    if (site->base == RETURN_REALIGNED && is_further_up(walk, site, place))
        place = *(const uintptr_t *)place - WORD;
    return is_further_up(walk, site, place) ? place : 0;
}

static void step_out(struct walk *walk, const struct call_site *site, uintptr_t place) {
    struct machine_frame *frame = &walk->frame;
    bool realigned = site->base == RETURN_REALIGNED;
    uintptr_t saved = realigned ? frame->fp : place - site->saved_frame;
    if ((realigned || site->saved_frame) && saved >= frame->sp - RED_ZONE && saved <= place &&
        may_read(walk, saved))
        frame->fp = *(const uintptr_t *)saved;
    frame->ip = *(const uintptr_t *)place;
    frame->sp = place + WORD;
    // The runtime returns into the middle of a stub.
    walk->interrupted = site->is_ours && !is_in_runtime(frame->ip) &&
                        call_site_at(frame->ip).base == RETURN_UNKNOWN &&
                        frame->ip != runtime.signal_return;
}

static bool returns_into_its_slot(uintptr_t word) {
    uint32_t function = node_at(*slot_of(word))->function;
    return function && call_site_at(*(const uintptr_t *)word).function == function;
}

// A probed call that began in the searched stretch would have searched too, and replaced it.
static bool still_holds(const struct long_search *last, uintptr_t start) {
    if (start >= last->end || !is_on_own_stack(last->end - (last->found ? 0 : WORD)))
        return false;
    return last->found
               ? *(const uintptr_t *)last->end == last->found && returns_into_its_slot(last->end)
               : start - last->start + SHORT_SEARCH < 2 * (uintptr_t)SHORT_SEARCH;
}

// A runtime with frames of its own calls again and again from far below its last probed frame. So
// the stretch that the last long search passed over is not searched again.
static uintptr_t nearest_return(uintptr_t start) {
    struct long_search *last = &local.region->last_search, known = *last;
    bool skips = still_holds(&known, start), found = false;
    uintptr_t word = start;
    for (size_t searched = 0; searched < LONGEST_SEARCH; searched += WORD, word += WORD) {
        if (skips && word >= known.start && word < known.end)
            word = known.end;
        if (!is_on_own_stack(word) || (found = returns_into_its_slot(word)))
            break;
    }
    if (word - start >= SHORT_SEARCH || start >= known.start)
        *last = (struct long_search){start, word, found ? *(const uintptr_t *)word : 0};
    return found ? word : 0;
}

// With no table to go by, the nearest word that returns into the very function whose node stands
// in its slot. A leftover could pass for that, so the profile says that it was guessed.
static struct arena_node *search_stack(const struct walk *walk) {
    uintptr_t word = nearest_return(walk->frame.sp & -(uintptr_t)WORD);
    if (word && !walk->interrupted && !local.past_signal &&
        !(LOAD(this_process()->troubles) & TROUBLE_GUESSED_CALLER))
        FETCH_OR(this_process()->troubles, TROUBLE_GUESSED_CALLER);
    return word ? node_at(*slot_of(word)) : NULL;
}

static struct arena_node *node_in(const struct open_call *call) {
    return call->own_slot ? node_at(*call->own_slot)
           : call->slot   ? node_at(*call->slot)
                          : nowhere();
}

// Also where they hold the node already, since its row may have moved.
static struct arena_node *fill(const struct open_call *call, struct arena_node *node) {
    if (call->slot)
        *call->slot = reference_to(node);
    if (call->own_slot)
        *call->own_slot = reference_to(node);
    return node;
}

static struct open_call open_call_at(const struct call_site *site, uintptr_t place) {
    return (struct open_call){site->depth ? slot_of(place - site->depth) : NULL,
                              site->has_own_slot ? own_slot_of(place) : NULL, site->function};
}

// A handler that never returns leaves its walk's calls behind, so a full list starts again.
static void note_open(struct walk *walk, struct open_call call) {
    struct region *region = local.region;
    if (region->open_count == MOST_OPEN_CALLS)
        region->open_count = walk->first_open = 0;
    uint32_t position = region->open_count;
    STORE(region->open_count, position + 1);
    region->open[position] = call;
}

static void list_return(uintptr_t address, uintptr_t step) {
    uintptr_t listed = address | step << STEP_SHIFT;
    if (LOAD(trusted_returns[address % TRUSTED_RETURNS]) != listed)
        STORE(trusted_returns[address % TRUSTED_RETURNS], listed);
}

// See TRUSTED_RETURNS. Returns 0 where no step can pass the frame.
static uintptr_t step_for(const struct call_site *site) {
    bool by_frame =
        site->base == RETURN_FROM_FRAME && site->offset == WORD && site->saved_frame == WORD;
    if (!by_frame && site->base != RETURN_FROM_STACK)
        return 0;
    uintptr_t distance = (uintptr_t)site->offset + (by_frame ? 0 : WORD);
    uintptr_t flags = by_frame ? STEP_BY_FRAME : site->saved_frame ? STEP_HIDES_FRAME : 0;
    if (site->function) {
        distance -= WORD;
        flags |= STEP_ENDS;
    }
    bool has_slot = !site->function || site->has_own_slot;
    return has_slot && !(distance & ~(uintptr_t)STEP_DISTANCE) ? distance | flags : 0;
}

// Lets later calls pass this frame without the runtime's C. Its table has proved right if it led to
// a call.
static void list_frame(const struct walk *walk, const struct call_site *site, uintptr_t place) {
    if (walk->interrupted || site->is_ours)
        return;
    if (site->is_at_depth || site->has_stub)
        list_return(walk->frame.ip, 0);
    else if (step_for(site) &&
             (site->function || call_site_at(*(const uintptr_t *)place).base != RETURN_UNKNOWN))
        list_return(walk->frame.ip, step_for(site));
}

// Returns the first node that a slot vouches for, or NULL.
static struct arena_node *climb(struct walk *walk) {
    for (;;) {
        if (!walk->interrupted && is_signal_return(walk->frame.ip)) {
            walk->frame = frame_before_signal(walk->frame.sp);
            walk->interrupted = local.past_signal = true;
        }
        struct call_site site =
            walk->interrupted ? interrupted_site(&walk->frame) : call_site_at(walk->frame.ip);
        // The compiler's start files have no tables, but their frames hold only the frame pointer.
        if (site.base == RETURN_UNKNOWN && !site.function && walk->frame.fp == walk->frame.sp)
            site =
                (struct call_site){.base = RETURN_FROM_FRAME, .offset = WORD, .saved_frame = WORD};
        uintptr_t place = return_place(walk, &site);
        if (!place)
            return site.base == RETURN_NONE || walk->afresh ? NULL : search_stack(walk);
        list_frame(walk, &site, place);
        if (site.function) {
            struct open_call call = open_call_at(&site, place);
            if (node_in(&call) != nowhere() && !walk->afresh)
                return walk->interrupted ? node_in(&call) : fill(&call, node_in(&call));
            note_open(walk, call);
        }
        step_out(walk, &site, place);
    }
}

// A stack does not show a tail call, so a node that tells of one is kept.
static struct arena_node *refill(struct arena_node *caller, const struct open_call *call) {
    struct arena_node *node = node_in(call);
    if (node->function != call->function || !(node->parent & ARENA_TAIL))
        node = tree_step(caller, call->function, false);
    return fill(call, node);
}

static struct arena_node *find(struct walk walk) {
    struct region *region = local.region;
    walk.first_open = region->open_count;
    walk.readable_page = (walk.frame.sp - WORD) / PAGE;
    struct arena_node *node = climb(&walk);
    if (!node)
        node = &process_nodes[local.thread->root];
    for (uint32_t position = region->open_count; position-- > walk.first_open;)
        node = refill(node, &region->open[position]);
    STORE(region->open_count, walk.first_open);
    return node;
}

struct arena_node *caller_node(struct machine_frame frame) {
    struct call_site site = call_site_briefly(frame.ip);
    reference_t *slot = slot_of(frame.sp - WORD);
    struct arena_node *node = node_at(*slot);
    if (!(site.is_at_depth || site.has_stub) || node == nowhere())
        return find((struct walk){.frame = frame});
    list_return(frame.ip, 0);
    if (!site.is_at_depth && slot->row != node->row) // the own slot is as far out of date
        return find((struct walk){.frame = frame});
    *slot = reference_to(node);
    return node;
}

struct arena_node *running_node(struct machine_frame frame) {
    return find((struct walk){.frame = frame, .interrupted = true});
}

struct arena_node *caller_node_afresh(struct machine_frame frame) {
    return find((struct walk){.frame = frame, .afresh = true});
}

bool is_return_to_call(struct machine_frame frame) {
    struct call_site site = call_site_at(frame.ip);
    return site.function || site.base != RETURN_UNKNOWN;
}
