// The rules are DWARF expressions that search the list of stubs, and then a plan's origins.
#include "runtime/frame_tables.h"

#include "runtime/modules.h"

#include <dwarf.h>
#include <sys/ucontext.h>

enum { RCX = 2, RSP = 7, RIP = 16 }; // DWARF's register numbers
enum counter { IN_REGISTER, IN_DEBUGGER, PAST_ISLAND, IN_CONTEXT };

struct stubs {
    int64_t end, start;
    const struct plan_origin *origins;
    uint64_t count;
    const struct plan *plan;
    uintptr_t module;
    uint64_t unmoved; // 1 in the entry that catches all other addresses
};

static const struct plan_origin no_origin;
static struct stubs listed[1 + MOST_MODULES], *listed_end = listed;

void stubs_list(const struct plan *plan, uintptr_t module) {
    if (listed_end == listed)
        *listed_end++ =
            (struct stubs){.end = INT64_MAX, .origins = &no_origin, .count = 1, .unmoved = 1};
    struct stubs *stubs = listed;
    while (stubs < listed_end && stubs->end)
        stubs++;
    int64_t start = (int64_t)PLAN_TABLE(plan, code);
    *stubs =
        (struct stubs){0, start, PLAN_TABLE(plan, origins), plan->origins.count, plan, module, 0};
    STORE(stubs->end, start + plan->code.count);
    if (stubs == listed_end)
        STORE(listed_end, stubs + 1);
}

void stubs_unlist(const struct plan *plan) {
    for (struct stubs *stubs = listed; stubs < listed_end; stubs++)
        if (stubs->plan == plan)
            STORE(stubs->end, 0);
}

static void put_bytes(uint8_t **at, const void *bytes, size_t size) {
    memcpy(*at, bytes, size);
    *at += size;
}

static void put(uint8_t **at, uint64_t value, size_t size) {
    put_bytes(at, &value, size);
}

#define PUT(at, ...)                                                                               \
    put_bytes(at, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define FIELD(name) DW_OP_plus_uconst, offsetof(struct stubs, name), DW_OP_deref

static void put_loop_back(uint8_t **at, const uint8_t *loop) {
    PUT(at, DW_OP_bra);
    put(at, (uint64_t)(loop - (*at + 2)), 2);
}

// The address of a register in the context that the kernel left on the stack: three bytes.
static void put_place_in_context(uint8_t **at, int index) {
    size_t offset = offsetof(ucontext_t, uc_mcontext.gregs) + (size_t)index * sizeof(greg_t);
    PUT(at, DW_OP_breg0 + RSP, (uint8_t)(offset | 0x80), (uint8_t)(offset >> 7));
}

static void put_counter(uint8_t **at, enum counter counter) {
    if (counter == IN_CONTEXT) {
        put_place_in_context(at, REG_RIP);
        PUT(at, DW_OP_deref);
    } else if (counter == PAST_ISLAND) { // where its jump leads; the shifts extend the sign
        PUT(at, DW_OP_breg0 + RIP, 1, DW_OP_deref_size, 4, DW_OP_const1u, 32, DW_OP_shl);
        PUT(at, DW_OP_const1u, 32, DW_OP_shra, DW_OP_breg0 + RIP, PATCH_SIZE, DW_OP_plus);
    } else {
        PUT(at, DW_OP_breg0 + RIP, 0);
    }
}

// Leaves the address of the stubs that hold the counter.
static void put_stubs_search(uint8_t **at, enum counter counter) {
    PUT(at, DW_OP_const8u);
    put(at, (uintptr_t)&listed_end, 8);
    PUT(at, DW_OP_deref);
    const uint8_t *loop = *at;
    PUT(at, DW_OP_const1u, sizeof(struct stubs), DW_OP_minus, DW_OP_dup, FIELD(end));
    put_counter(at, counter);
    PUT(at, DW_OP_le);
    put_loop_back(at, loop);
    PUT(at, DW_OP_dup, FIELD(start));
    put_counter(at, counter);
    PUT(at, DW_OP_gt);
    put_loop_back(at, loop);
}

// Adds that of the origin, by binary search. The comments show the stack above the stubs.
static void put_origin_search(uint8_t **at, enum counter counter) {
    const uint8_t size = sizeof(struct plan_origin);
    PUT(at, DW_OP_dup, FIELD(origins), DW_OP_over, FIELD(count));
    const uint8_t *loop = *at;                                          // first, count
    PUT(at, DW_OP_lit1, DW_OP_plus, DW_OP_dup, DW_OP_lit1, DW_OP_shr);  // first, count + 1, kept
    PUT(at, DW_OP_rot, DW_OP_lit1, DW_OP_minus, DW_OP_lit1, DW_OP_shr); // kept, first, half
    PUT(at, DW_OP_const1u, size, DW_OP_mul, DW_OP_over, DW_OP_over);    // ... step, first, step
    PUT(at, DW_OP_plus, DW_OP_deref_size, 4);                           // ... step, its offset
    PUT(at, DW_OP_pick, 4, FIELD(plan), DW_OP_plus);                    // ... step, its address
    put_counter(at, counter);
    PUT(at, DW_OP_le, DW_OP_mul, DW_OP_plus, DW_OP_swap); // first, kept
    PUT(at, DW_OP_dup, DW_OP_lit1, DW_OP_gt);
    put_loop_back(at, loop);
    PUT(at, DW_OP_drop);
}

static void put_rule(uint8_t **at, uint8_t target, enum counter counter) {
    if (target == RSP && counter == IN_CONTEXT) // some unwinders take the CFA for it, whatever else
        PUT(at, DW_CFA_def_cfa_expression, 0, 0);
    else
        PUT(at, DW_CFA_val_expression, target, 0, 0);
    uint8_t *start = *at;
    put_stubs_search(at, counter);
    put_origin_search(at, counter);
    if (target != RSP) {
        PUT(at, DW_OP_plus_uconst, offsetof(struct plan_origin, address), DW_OP_deref_size, 4);
        PUT(at, DW_OP_over, FIELD(module), DW_OP_plus, DW_OP_swap, FIELD(unmoved));
        put_counter(at, counter);
        PUT(at, DW_OP_mul, DW_OP_plus, DW_OP_plus_uconst, counter == IN_DEBUGGER);
    } else {
        PUT(at, DW_OP_plus_uconst, offsetof(struct plan_origin, lowered), DW_OP_deref_size, 2);
        if (counter == IN_CONTEXT) {
            put_place_in_context(at, REG_RSP);
            PUT(at, DW_OP_deref, DW_OP_plus);
        } else {
            PUT(at, DW_OP_breg0 + RSP, 0, DW_OP_plus);
        }
    }
    start[-2] = (uint8_t)((*at - start) | 0x80); // the length, in two bytes of LEB128
    start[-1] = (uint8_t)((*at - start) >> 7);
}

static void close_record(uint8_t **at, uint8_t *record) {
    while ((*at - record) % 8)
        PUT(at, DW_CFA_nop);
    put(&record, (uint64_t)(*at - record - 4), 4);
}

// libunwind stores a landing pad's address where rip was saved, so after a signal rip must keep its
// place in the context. The computed return address takes the column of rcx, which no frame needs.
static uint8_t return_column(enum counter counter) {
    return counter == IN_CONTEXT ? RCX : RIP;
}

static uint8_t *begin_table(struct frame_table *table, enum counter counter) {
    *table = (struct frame_table){1,
                                  DW_EH_PE_pcrel | DW_EH_PE_sdata4,
                                  DW_EH_PE_omit,
                                  DW_EH_PE_omit,
                                  sizeof table->frames_offset,
                                  {0}};
    uint8_t *at = table->frames + 8;
    PUT(&at, 1, 'z'); // the version, and the augmentation
    if (counter != IN_DEBUGGER)
        PUT(&at, 'S');
    PUT(&at, 0, 1, 1, return_column(counter), 0); // the alignments, and the return column
    close_record(&at, table->frames);
    return at;
}

static void put_context_rules(uint8_t **at) {
    static const uint8_t indices[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned target = 0; target <= RIP; target++) {
        if (target == RSP || target == return_column(IN_CONTEXT))
            continue;
        PUT(at, DW_CFA_expression, (uint8_t)target, 3);
        put_place_in_context(at, indices[target]);
    }
}

static void put_entry(uint8_t **at, const struct frame_table *table, uintptr_t start, size_t size,
                      enum counter counter) {
    uint8_t *record = *at;
    *at += 4;
    put(at, (uint64_t)(*at - table->frames), 4);
    put(at, start, 8);
    put(at, size, 8);
    PUT(at, 0);
    if (counter == IN_CONTEXT)
        put_context_rules(at);
    else // libgcc tells frames apart by their CFA, so this one's must differ from the stack pointer
        PUT(at, DW_CFA_def_cfa, RSP, 2);
    put_rule(at, return_column(counter), counter);
    put_rule(at, RSP, counter);
    close_record(at, record);
}

void frame_table_for_stubs(struct frame_table *table, const struct plan *plan, uintptr_t module) {
    uint8_t *at = begin_table(table, IN_REGISTER);
    put_entry(&at, table, (uintptr_t)PLAN_TABLE(plan, code), plan->code.count, IN_REGISTER);
    put_entry(&at, table, module, plan->module_size, PAST_ISLAND);
}

size_t frame_table_for_debugger(struct frame_table *table, const struct plan *plan) {
    uint8_t *at = begin_table(table, IN_DEBUGGER);
    put_entry(&at, table, (uintptr_t)PLAN_TABLE(plan, code), plan->code.count, IN_DEBUGGER);
    return (size_t)(at - table->frames);
}

// Some unwinders look up the byte before a return address, so it begins there, as libc's does.
const uint8_t *frame_table_for_signals(struct frame_table *table, uintptr_t signal_return) {
    enum { SIGNAL_RETURN_SIZE = 9 }; // it loads a number and makes a system call
    uint8_t *at = begin_table(table, IN_CONTEXT), *entry = at;
    put_entry(&at, table, signal_return - 1, 1 + SIGNAL_RETURN_SIZE, IN_CONTEXT);
    return entry;
}
