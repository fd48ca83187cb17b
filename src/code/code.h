// A module's code, as the planner's passes see it. Each pass adds marks for the next.
#ifndef TARE_CODE_CODE_H
#define TARE_CODE_CODE_H

#include "base/map.h"
#include "code/options.h"
#include "elf/image.h"

enum kind {
    PLAIN,
    FILLER,  // a no-op
    LANDING, // marks a target of indirect branches, and so stays where it is
    TRAP,
    SYSCALL,
    CALL,
    CALL_INDIRECT,
    BRANCH,
    JUMP,
    JUMP_INDIRECT,
    RETURN,
};

// What an instruction's `target` is, where it is no branch.
enum reference { REFERS_NOWHERE, REFERS_BY_ADDRESS, REFERS_BY_ACCESS, REFERS_BY_NUMBER };

enum mark {
    // From decoding.
    FIXED = 1 << 0,    // it cannot run anywhere else
    SHORT = 1 << 1,    // a branch that reaches only its neighbours
    REPEATS = 1 << 2,  // it loops by itself
    SWITCHES = 1 << 3, // it may load the stack pointer of another stack
    // From the flow of control.
    TARGETED = 1 << 4, // by a direct branch
    PINNED = 1 << 5,   // control may arrive from somewhere that cannot be redirected
    PADDING = 1 << 6,  // control never arrives
    RESUMES = 1 << 7,  // control arrives after a throw or a longjmp
    EXITS = 1 << 8,    // it leaves the function
    // From choosing functions and sites.
    WATCHED = 1 << 9,     // a system call that the runtime must see
    COPIED = 1 << 10,     // the stubs hold a copy
    MOVED = 1 << 11,      // only the copy runs
    GATE = 1 << 12,       // a jump to the copy is written here
    CALL_GATE = 1 << 13,  // the same, by overwriting the next call
    HAS_ISLAND = 1 << 14, // its gate or its branch is short, and goes by way of spare bytes
    SEEN = 1 << 15,       // for walks, which clear it again
};

struct instruction {
    uint32_t address;
    uint32_t target;
    uint16_t marks;
    uint8_t length;
    uint8_t field; // where its displacement begins
    uint8_t kind : 4, reference : 2, moves_stack : 1;
    uint8_t reads : 4, kills : 4; // of the registers that probes use
    uint8_t live;                 // those that its function reads later
    uint8_t live_abroad;          // those that are read where it leads, if that is another chunk
};

// A frameless function has an exit where no probe would fit.
enum probing { UNPROBED, PROBED, FRAMELESS };
enum hook { NO_HOOK, HOOK_LOADER };

// A range of code: a function, or a fragment that others jump into, such as a cold part.
struct chunk {
    struct plan_span span;
    uint32_t first, end; // its instructions
    uint32_t padding;    // the bytes of its span that only align the next chunk
    uint32_t handlers;   // its table of landing pads, or 0
    uint32_t owner;      // of a fragment: the chunk that jumps to it
    uint32_t function;   // its number in the plan
    uint32_t host;       // the probed function that it is, or is a part of; else NONE
    uint32_t first_range;
    uint32_t plt_entry, plt_slot; // where its own module calls it through the PLT; else 0
    uint32_t intercept;           // see intercept_kind
    const char *symbol;
    const char *aliases; // its other symbols, joined by \n
    const char *unsafe;  // why it must not be changed
    const char *skipped; // why it was to be probed and is not
    enum probing probing;
    enum hook hook;
    uint32_t flags;            // enum plan_function_flag
    uint16_t kinds;            // a bit for each kind of instruction in it
    uint16_t marks;            // all that its instructions have, once the flow is traced
    uint16_t depth;            // see struct plan_range
    uint16_t place;            // in a row; see protocol/rows.h
    uint8_t written;           // of the registers that probes use
    uint8_t live_out;          // registers that its callers read after it returns
    uint8_t live_out_directly; // the same, for the callers that name it
    bool unwinds, exported, resolver, called, address_taken, fragment;
    bool visible;  // to other modules
    bool labelled; // something other than a direct branch leads into its middle
    bool tabled;   // it refers to a table of offsets into code
    bool calls, returns, returns_twice, switches, straight;
    bool runs_on;     // past its end
    bool follows_abi; // it leads to a call out of sight, so no compiler expects it to keep anything
    bool listed;      // it was meant to be probed
    bool touched;     // a probed function runs it
    bool reports_returns;
    bool changes_stacks; // as longjmp and coroutines do
    bool spares_stack;   // its program recovers from an overflow only in its own code
    bool fills_own_slot;
    bool frame_varies; // in size, in any of its parts
    bool entered;      // its entry has its gate, or needs none
    bool broken;       // some exit that it leads to has no probe
    bool direct;       // a branch can go straight to its stub
    bool only_jumps;   // to other functions, and shares no code; see protocol/rows.h
    bool jumped_to[2]; // by such a branch: from other functions, and from those that only jump
};

// A way from one chunk to another.
struct edge {
    uint32_t from, to;
    uint32_t branch, target; // of a crossing: its instruction, and the address that it names
};

typedef VEC(struct edge) edges_t;

enum { RANK_BYTES = 64 };

struct code {
    int file; // its user's
    struct image image;
    const struct plan_options *options;
    VEC(struct chunk) chunks; // by address
    struct source *sources;   // one for each
    bool lacks_debug_info;    // that it refers to, and which may yet come
    const char *remarks;      // sentences for the profile's notes, or NULL
    VEC(struct instruction) instructions;
    edges_t
        crossings; // direct calls, and jumps out of their chunk; `to` is NONE outside all chunks
    edges_t edges; // jumps that stay within one call: to a fragment, or to another chunk's middle
    VEC(uint32_t) entrances;    // symbols and unwind entries that start inside a chunk
    VEC(uint32_t) pointers;     // addresses of code that the data holds
    VEC(uint32_t) initialisers; // those that the loader calls
    VEC(struct chunk) strays;   // functions that are no chunk, each with its reason
    VEC(struct plan_range) ranges;
    VEC(char *) texts;
    VEC(const char *) imports;
    struct map slots;      // a slot of the GOT, to its import
    struct map bound;      // a slot that only ever holds one of the module's own addresses, to that
    struct map behind_plt; // an entry of the PLT, to the chunk of that name
    struct map islands;    // an instruction, to the address of its island
    struct plan_span plt;
    uint32_t signal_return, tid_offset;
    bool is_glibc; // libc, or libpthread, which before 2.34 has the thread's id

    struct rank {
        uint64_t starts; // a bit for each of its bytes
        uint32_t before, chunk;
    } * ranks;
    uint32_t ranked_size;
};

// Prepares the lookups below, once all is decoded.
void code_rank(struct code *code);
void code_free(struct code *code);

// NULL where no instruction starts there.
static inline struct instruction *instruction_at(const struct code *code, uint32_t address) {
    if (address >= code->ranked_size)
        return NULL;
    const struct rank *rank = &code->ranks[address / RANK_BYTES];
    uint64_t bit = 1ULL << address % RANK_BYTES;
    if (!(rank->starts & bit))
        return NULL;
    return &code->instructions
                .items[rank->before + (uint32_t)__builtin_popcountll(rank->starts & (bit - 1))];
}

// The chunk that holds an address, and the one that starts at it; or NULL.
static inline struct chunk *chunk_holding(const struct code *code, uint32_t address) {
    if (address >= code->ranked_size)
        return NULL;
    struct chunk *chunk = &code->chunks.items[code->ranks[address / RANK_BYTES].chunk];
    while (chunk->span.address + chunk->span.size <= address)
        chunk++;
    return span_holds(chunk->span, address) ? chunk : NULL;
}

static inline struct chunk *chunk_at(const struct code *code, uint32_t address) {
    struct chunk *chunk = chunk_holding(code, address);
    return chunk && chunk->span.address == address ? chunk : NULL;
}

static inline uint32_t chunk_number(const struct code *code, const struct chunk *chunk) {
    return chunk ? (uint32_t)(chunk - code->chunks.items) : NONE;
}

static inline void add_edge(struct code *code, const struct chunk *from, const struct chunk *to) {
    VEC_PUSH(code->edges,
             (struct edge){.from = chunk_number(code, from), .to = chunk_number(code, to)});
}

static inline struct instruction *branch_of(const struct code *code, const struct edge *crossing) {
    return &code->instructions.items[crossing->branch];
}

#define EACH_INSTRUCTION(each, code, chunk)                                                        \
    for (struct instruction *each = (code)->instructions.items + (chunk)->first;                   \
         each < (code)->instructions.items + (chunk)->end; each++)

static inline struct instruction *first_of(const struct code *code, const struct chunk *chunk) {
    return &code->instructions.items[chunk->first];
}

static inline struct instruction *end_of(const struct code *code, const struct chunk *chunk) {
    return &code->instructions.items[chunk->end];
}

// Where an entry probe goes.
static inline struct instruction *entry_of(const struct code *code, const struct chunk *chunk) {
    struct instruction *first = first_of(code, chunk);
    return first + (first->kind == LANDING && chunk->end > chunk->first + 1);
}

static inline bool is_reached_by_pointer(const struct chunk *chunk) {
    return chunk->address_taken || chunk->visible;
}

static inline bool has_kind(const struct chunk *chunk, enum kind kind) {
    return chunk->kinds >> kind & 1;
}

static inline bool is_filler(const struct instruction *instruction) {
    return instruction->kind == FILLER || (instruction->kind == TRAP && instruction->length == 1);
}

static inline bool is_call(const struct instruction *instruction) {
    return instruction->kind == CALL || instruction->kind == CALL_INDIRECT;
}

static inline bool is_direct_jump(const struct instruction *instruction) {
    return instruction->kind == JUMP || instruction->kind == BRANCH;
}

static inline bool falls_through(const struct instruction *instruction) {
    return instruction->kind < JUMP && !(instruction->marks & PADDING);
}

// Where a direct jump leads, if that is within its own chunk; else NULL.
static inline struct instruction *local_target(const struct code *code, const struct chunk *chunk,
                                               const struct instruction *jump) {
    return is_direct_jump(jump) && span_holds(chunk->span, jump->target)
               ? instruction_at(code, jump->target)
               : NULL;
}

// The passes of the analysis, in their order. None of them reads the options.
void find_chunks(struct code *code);
void read_relocations(struct code *code);
void decode_chunks(struct code *code);
void find_targets(struct code *code);
void trace_flow(struct code *code);
void find_exports(struct code *code);
void find_live_registers(struct code *code);

// The last step of find_exports, which prepares the lookup below.
void index_exports(struct code *code);

// The module's own function that a direct branch to the PLT is likely to reach, or NULL.
struct chunk *chunk_named_by_plt(const struct code *code, const struct instruction *branch);

#endif
