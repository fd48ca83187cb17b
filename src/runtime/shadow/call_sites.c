#include "runtime/shadow/call_sites.h"

#include "protocol/offers.h"
#include "runtime/modules.h"
#include "runtime/signal_frames.h"

#include <link.h>
#include <sys/mman.h>

enum { REMEMBERED = 1 << 13, LONGEST_LANDING = 4 };

_Alignas(PAGE) uintptr_t trusted_returns[TRUSTED_RETURNS];

union packed_site {
    struct call_site site;
    uint64_t words[2];
};

// Any thread may write an entry at any time. One that is torn does not sum to its address.
static _Alignas(PAGE) struct remembered {
    _Alignas(32) uint64_t check;
    union packed_site packed;
} remembered[REMEMBERED];

_Static_assert(sizeof(union packed_site) == 2 * sizeof(uint64_t), "the check covers a site");

// A short process would spend more on touching the table's pages than they save it, so the part
// in use grows with the misses.
static uint32_t remembered_used = PAGE / sizeof *remembered, misses;

static void count_miss(void) {
    uint32_t used = LOAD(remembered_used);
    if (used < REMEMBERED && FETCH_ADD(misses, 1) >= used)
        COMPARE_AND_SWAP(remembered_used, used, used * 2);
}

void call_sites_forget(void) {
    SYSTEM_CALL(SYS_madvise, trusted_returns, sizeof trusted_returns, MADV_DONTNEED);
    SYSTEM_CALL(SYS_madvise, remembered, sizeof remembered, MADV_DONTNEED);
}

// A module's headers are part of its first segment.
static struct unwind_index index_of(uintptr_t module, uint64_t base) {
    const ElfW(Ehdr) *header = (const void *)module;
    struct unwind_index index = {0};
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE)
        return index;
    const ElfW(Phdr) *first = (const void *)(module + header->e_phoff),
                     *end = first + header->e_phnum;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            index.header = (const uint8_t *)(module - base + segment->p_vaddr);
    for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
        const uint8_t *start = (const uint8_t *)(module - base + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && (uintptr_t)(index.header - start) < segment->p_filesz)
            return (struct unwind_index){index.header, start, start + segment->p_filesz, 0,
                                         signal_frames_original};
    }
    return (struct unwind_index){0};
}

static struct call_site by_unwind_table(uintptr_t module, uint64_t base, uintptr_t address) {
    struct unwind_index index = index_of(module, base);
    struct rule_reader reader;
    rules_open(&reader, &index, address);
    struct return_rule rule = rules_at(&reader, address);
    return (struct call_site){.base = (uint8_t)rule.base,
                              .offset = rule.offset,
                              .saved_frame = (uint16_t)rule.saved_frame};
}

static const struct plan_range *range_at(const struct plan *plan, uintptr_t address) {
    const struct plan_range *range = PLAN_TABLE(plan, ranges);
    for (uint32_t count = plan->ranges.count; count > 1; count -= count / 2)
        if (range[count / 2].span.address <= address)
            range += count / 2;
    return plan->ranges.count && address - range->span.address < range->span.size ? range : NULL;
}

static void add_function(struct call_site *site, const struct plan *plan,
                         const struct plan_range *range) {
    site->function = label_of(plan)->first_function + range->function;
    site->depth = range->depth;
    site->has_own_slot = range->has_own_slot;
}

static bool is_code(const struct plan *plan, uintptr_t address) {
    for (int i = 0; i < PLAN_SEGMENTS; i++)
        if (address - plan->segments[i].span.address < plan->segments[i].span.size)
            return true;
    return false;
}

// A coroutine's first return address may be any function's start. Inside a probed function a patch
// may hide the call.
static bool ends_call(const struct plan *plan, uintptr_t module, uintptr_t address) {
    const struct plan_range *next = range_at(plan, address - module);
    if (next && next->span.address != address - module)
        return true;
    return is_code(plan, address - module - 1) && is_code(plan, address - module - LONGEST_CALL) &&
           follows_call(address);
}

static struct call_site in_runtime(uintptr_t address) {
    struct call_site site = by_unwind_table((uintptr_t)__ehdr_start, 0, address);
    site.is_ours = true;
    return site;
}

// The call that is a function's gate leads into the stubs too, but fills no slot.
static bool has_stub(const struct plan *plan, const struct plan_range *range, uintptr_t module,
                     uintptr_t address) {
    bool may_be_gate = range->begins &&
                       address - module - range->span.address <= LONGEST_LANDING + 2 * LONGEST_CALL;
    return !may_be_gate &&
           direct_callee(address) - (uintptr_t)PLAN_TABLE(plan, code) < plan->code.count;
}

// Returns whether the answer is worth remembering. Where there is no module, one may yet be loaded.
static bool look_up(uintptr_t address, bool briefly, struct call_site *site) {
    uintptr_t module = 0, call = address - 1;
    if (is_in_runtime(call)) {
        *site = in_runtime(call);
        return true;
    }
    const struct plan *plan = modules_plan_at(call, &module);
    if (!plan || !ends_call(plan, module, address))
        return plan;
    const struct plan_range *range = range_at(plan, call - module);
    site->is_at_depth = range && is_at_depth(range);
    if (briefly && site->is_at_depth)
        return false;
    *site = by_unwind_table(module, plan->base, call);
    if (!range)
        return true;
    add_function(site, plan, range);
    if (range->base == RETURN_FROM_STACK) {
        site->base = RETURN_FROM_STACK;
        site->offset = range->offset;
    }
    site->is_at_depth = is_at_depth(range);
    site->has_stub = site->function && has_stub(plan, range, module, address);
    return true;
}

static struct remembered *place_for(uintptr_t address) {
    return &remembered[address & (LOAD(remembered_used) - 1)];
}

__attribute__((noinline)) static union packed_site learn(uintptr_t address, bool briefly) {
    union packed_site packed = {.words = {0}};
    if (look_up(address, briefly, &packed.site)) {
        *place_for(address) =
            (struct remembered){address ^ packed.words[0] ^ packed.words[1], packed};
        count_miss();
    }
    return packed;
}

static inline struct call_site recall(uintptr_t address, bool briefly) {
    const struct remembered *place = place_for(address);
    union packed_site packed = {
        .words = {LOAD(place->packed.words[0]), LOAD(place->packed.words[1])}};
    if ((LOAD(place->check) ^ packed.words[0] ^ packed.words[1]) != address)
        packed = learn(address, briefly);
    return packed.site;
}

struct call_site call_site_at(uintptr_t address) {
    return recall(address, false);
}

struct call_site call_site_briefly(uintptr_t address) {
    // One that comes to the slow path again is worth knowing in full.
    return recall(address, LOAD(trusted_returns[address % TRUSTED_RETURNS]) != address);
}

bool is_probed_function(uintptr_t address) {
    uintptr_t module = 0;
    const struct plan *plan = modules_plan_at(address, &module);
    const struct plan_range *range = plan ? range_at(plan, address - module) : NULL;
    return range && range->begins && address - module - range->span.address <= LONGEST_LANDING;
}

struct call_site interrupted_site(struct machine_frame *frame) {
    uintptr_t module = 0;
    if (is_in_runtime(frame->ip))
        return in_runtime(frame->ip);
    const struct plan *plan = modules_plan_at(frame->ip, &module);
    if (!plan)
        return (struct call_site){0};
    bool is_copy = false;
    bool in_stub = frame->ip - (uintptr_t)PLAN_TABLE(plan, code) < plan->code.count;
    const struct plan_origin *origin =
        in_stub ? origin_at(plan, frame->ip - (uintptr_t)plan) : NULL;
    if (origin) {
        frame->ip = module + origin->address;
        frame->sp += origin->lowered;
        is_copy = origin->resumes;
    }
    struct call_site site = by_unwind_table(module, plan->base, frame->ip);
    const struct plan_range *range = range_at(plan, frame->ip - module);
    bool entering = range && range->begins && !is_copy &&
                    frame->ip - module - range->span.address <= LONGEST_LANDING;
    if (entering)
        return (struct call_site){.base = RETURN_FROM_STACK};
    if (range)
        add_function(&site, plan, range);
    return site;
}
