// The rules are DWARF expressions that search the list of stubs, and then a plan's origins.
#include "runtime/frame_tables.h"

#include "runtime/modules.h"

#include <dwarf.h>
#include <sys/ucontext.h>

enum { RCX = 2, RSP = 7, RIP = 16 }; // DWARF's register numbers

// Where a rule finds the address and the stack pointer that it is to translate.
enum source { IN_REGISTERS, IN_CONTEXT, IN_CALLER };

struct range {
    int64_t start, end;
};

struct stubs {
    struct range code, module;
    const struct plan_origin *origins;
    uint64_t count;
    const struct plan *plan;
    uint64_t unmoved; // 1 in the entry that catches all other addresses
};

static const struct plan_origin no_origin;
static struct stubs listed[1 + MOST_MODULES], *listed_end = listed;

void stubs_list(const struct plan *plan, uintptr_t module) {
    if (listed_end == listed)
        *listed_end++ = (struct stubs){.origins = &no_origin, .count = 1, .unmoved = 1};
    struct stubs *stubs = listed + 1;
    while (stubs < listed_end && stubs->code.end)
        stubs++;
    int64_t start = (int64_t)PLAN_TABLE(plan, code);
    *stubs = (struct stubs){
        {start, 0}, {(int64_t)module, 0}, PLAN_TABLE(plan, origins), plan->origins.count, plan, 0};
    STORE(stubs->code.end, start + plan->code.count);
    STORE(stubs->module.end, (int64_t)module + plan->module_size);
    if (stubs == listed_end)
        STORE(listed_end, stubs + 1);
}

void stubs_unlist(const struct plan *plan) {
    for (struct stubs *stubs = listed; stubs < listed_end; stubs++) {
        if (stubs->plan != plan)
            continue;
        STORE(stubs->module.end, 0);
        STORE(stubs->code.end, 0);
    }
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
#define FIELD_AT(offset) DW_OP_plus_uconst, (uint8_t)(offset), DW_OP_deref
#define FIELD(name) FIELD_AT(offsetof(struct stubs, name))

static void put_loop_back(uint8_t **at, const uint8_t *loop) {
    PUT(at, DW_OP_bra);
    put(at, (uint64_t)(loop - (*at + 2)), 2);
}

// The address of a register in the context that the kernel left on the stack: three bytes.
static void put_place_in_context(uint8_t **at, int index) {
    size_t offset = offsetof(ucontext_t, uc_mcontext.gregs) + (size_t)index * sizeof(greg_t);
    PUT(at, DW_OP_breg0 + RSP, (uint8_t)(offset | 0x80), (uint8_t)(offset >> 7));
}

// Returns what end_branch takes.
static uint8_t *begin_branch(uint8_t **at) {
    PUT(at, DW_OP_bra, 0, 0);
    return *at;
}

static void end_branch(uint8_t **at, uint8_t *branch) {
    branch[-2] = (uint8_t)(*at - branch);
}

// Above an address, adds the entry of the list whose range at this offset holds it, or else the
// first. No range could hold every address, since LLVM compares without signs and others with them.
static void put_list_search(uint8_t **at, size_t range) {
    PUT(at, DW_OP_const8u);
    put(at, (uintptr_t)&listed_end, 8);
    PUT(at, DW_OP_deref);
    const uint8_t *loop = *at;
    PUT(at, DW_OP_const1u, sizeof(struct stubs), DW_OP_minus, DW_OP_dup, FIELD(unmoved));
    uint8_t *first = begin_branch(at);
    PUT(at, DW_OP_dup, FIELD_AT(range + offsetof(struct range, end)), DW_OP_pick, 2, DW_OP_le);
    put_loop_back(at, loop);
    PUT(at, DW_OP_dup, FIELD_AT(range), DW_OP_pick, 2, DW_OP_gt);
    put_loop_back(at, loop);
    end_branch(at, first);
}

// No table describes an island, so the address of a jump to a stub becomes that of the stub.
static void put_jump_to_stub(uint8_t **at) {
    enum { JUMP_OPCODE = 0xe9 };
    put_list_search(at, offsetof(struct stubs, module));
    PUT(at, DW_OP_dup, FIELD(unmoved));
    uint8_t *no_module = begin_branch(at);
    PUT(at, DW_OP_over, DW_OP_deref_size, 1, DW_OP_const1u, JUMP_OPCODE, DW_OP_ne);
    uint8_t *no_jump = begin_branch(at);
    PUT(at, DW_OP_over, DW_OP_plus_uconst, 1, DW_OP_deref_size, 4);
    PUT(at, DW_OP_const1u, 32, DW_OP_shl, DW_OP_const1u, 32, DW_OP_shra); // extends the sign
    PUT(at, DW_OP_pick, 2, DW_OP_plus, DW_OP_plus_uconst, PATCH_SIZE);    // address, stubs, target
    PUT(at, DW_OP_over, FIELD(code.start), DW_OP_over, DW_OP_gt);
    PUT(at, DW_OP_pick, 2, FIELD(code.end), DW_OP_pick, 2, DW_OP_le, DW_OP_or);
    uint8_t *no_stub = begin_branch(at);
    PUT(at, DW_OP_rot); // target, address, stubs
    end_branch(at, no_stub);
    PUT(at, DW_OP_drop);
    end_branch(at, no_module);
    end_branch(at, no_jump);
    PUT(at, DW_OP_drop);
}

// Leaves the stack pointer, and above it the address.
static void put_source(uint8_t **at, enum source source) {
    if (source == IN_CONTEXT) {
        put_place_in_context(at, REG_RSP);
        PUT(at, DW_OP_deref);
        put_place_in_context(at, REG_RIP);
        PUT(at, DW_OP_deref);
        put_jump_to_stub(at);
    } else if (source == IN_CALLER) { // a rule starts with the CFA
        PUT(at, DW_OP_dup, DW_OP_dup, DW_OP_lit8, DW_OP_minus, DW_OP_deref);
    } else {
        PUT(at, DW_OP_breg0 + RSP, 0, DW_OP_breg0 + RIP, 0);
    }
}

// Above the address and its stubs, adds its origin, by binary search. The comments show the rest.
static void put_origin_search(uint8_t **at) {
    const uint8_t size = sizeof(struct plan_origin);
    PUT(at, DW_OP_dup, FIELD(origins), DW_OP_over, FIELD(count));
    const uint8_t *loop = *at;                                           // first, count
    PUT(at, DW_OP_lit1, DW_OP_plus, DW_OP_dup, DW_OP_lit1, DW_OP_shr);   // first, count + 1, kept
    PUT(at, DW_OP_rot, DW_OP_lit1, DW_OP_minus, DW_OP_lit1, DW_OP_shr);  // kept, first, half
    PUT(at, DW_OP_const1u, size, DW_OP_mul, DW_OP_over, DW_OP_over);     // ... step, first, step
    PUT(at, DW_OP_plus, DW_OP_deref_size, 4);                            // ... step, its offset
    PUT(at, DW_OP_pick, 4, FIELD(plan), DW_OP_plus);                     // ... step, its address
    PUT(at, DW_OP_pick, 5, DW_OP_le, DW_OP_mul, DW_OP_plus, DW_OP_swap); // first, kept
    PUT(at, DW_OP_dup, DW_OP_lit1, DW_OP_gt);
    put_loop_back(at, loop);
    PUT(at, DW_OP_drop);
}

// Except after a signal, an unwinder takes the result for a return address and looks one byte back.
static void put_original_address(uint8_t **at, enum source source) {
    PUT(at, DW_OP_plus_uconst, offsetof(struct plan_origin, address), DW_OP_deref_size, 4);
    PUT(at, DW_OP_plus_uconst, source != IN_CONTEXT, DW_OP_over, FIELD(module.start), DW_OP_plus);
    PUT(at, DW_OP_over, FIELD(unmoved), DW_OP_lit0, DW_OP_eq);
    uint8_t *moved = begin_branch(at);
    PUT(at, DW_OP_pick, 2);
    end_branch(at, moved);
}

static void put_rule(uint8_t **at, uint8_t target, enum source source) {
    if (target == RSP && source == IN_CONTEXT) // some unwinders take the CFA for it, whatever else
        PUT(at, DW_CFA_def_cfa_expression, 0, 0);
    else
        PUT(at, DW_CFA_val_expression, target, 0, 0);
    uint8_t *start = *at;
    put_source(at, source);
    put_list_search(at, offsetof(struct stubs, code));
    put_origin_search(at);
    if (target == RSP)
        PUT(at, DW_OP_plus_uconst, offsetof(struct plan_origin, lowered), DW_OP_deref_size, 2,
            DW_OP_pick, 3, DW_OP_plus);
    else
        put_original_address(at, source);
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
static uint8_t return_column(enum source source) {
    return source == IN_CONTEXT ? RCX : RIP;
}

// Writes the CIE, and the one FDE as far as its rules for the two registers. Returns the FDE.
static uint8_t *begin_table(uint8_t **at, struct frame_table *table, enum source source,
                            uintptr_t start, size_t size) {
    enum { MINUS_EIGHT = 0x78 }; // in LEB128
    *table = (struct frame_table){{0}};
    *at = table->frames + 8;
    PUT(at, 1, 'z'); // the version, and the augmentation
    if (source == IN_CONTEXT)
        PUT(at, 'S');
    PUT(at, 0, 1, MINUS_EIGHT, return_column(source), 0); // the alignments come first
    close_record(at, table->frames);

    uint8_t *entry = *at;
    *at += 4;
    put(at, (uint64_t)(*at - table->frames), 4);
    put(at, start, 8);
    put(at, size, 8);
    PUT(at, 0);
    put_rule(at, return_column(source), source);
    put_rule(at, RSP, source);
    return entry;
}

// An FDE as the assembler writes it. Its instructions follow.
struct __attribute__((packed)) entry_head {
    uint32_t length, common, start, size;
    uint8_t augmentation_size;
};

static struct entry_head head_of(const uint8_t *entry) {
    struct entry_head head;
    memcpy(&head, entry, sizeof head);
    return head;
}

size_t frame_table_for_debugger(struct frame_table *table, const struct plan *plan) {
    uint8_t *at, *entry = begin_table(&at, table, IN_REGISTERS, (uintptr_t)PLAN_TABLE(plan, code),
                                      plan->code.count);
    PUT(&at, DW_CFA_def_cfa, RSP, 2); // frames are told apart by their CFA
    close_record(&at, entry);
    return (size_t)(at - table->frames);
}

// Some unwinders look up the byte before a return address, so it begins there, as libc's does.
const uint8_t *frame_table_for_signals(struct frame_table *table, uintptr_t start,
                                       const uint8_t *original) {
    static const uint8_t indices[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    uint8_t *at, *entry = begin_table(&at, table, IN_CONTEXT, start, head_of(original).size);
    for (unsigned target = 0; target <= RIP; target++) {
        if (target == RSP || target == return_column(IN_CONTEXT))
            continue;
        PUT(&at, DW_CFA_expression, (uint8_t)target, 3);
        put_place_in_context(&at, indices[target]);
    }
    close_record(&at, entry);
    return entry;
}

const uint8_t *frame_table_for_trampoline(struct frame_table *table, uintptr_t start,
                                          const uint8_t *original) {
    struct entry_head head = head_of(original);
    uint8_t *at, *entry = begin_table(&at, table, IN_CALLER, start, head.size);
    PUT(&at, DW_CFA_def_cfa, RSP, 8);
    size_t size = sizeof head.length + head.length - sizeof head;
    if (size + sizeof(uint64_t) > (size_t)(table->frames + sizeof table->frames - at))
        return NULL;
    put_bytes(&at, original + sizeof head, size);
    close_record(&at, entry);
    return entry;
}
