#include "unwind/unwinder.h"

#include "base/now.h"
#include "process/tracee.h"
#include "unwind/expression.h"

enum {
    MOST_FRAMES = 1 << 16,
    WORD = sizeof(uint64_t),
    LONGEST_SEARCH = 64 << 10,
    FIRST_FRAMES = 256,
    FRESH = 2 * MILLISECOND
};

struct cursor {
    struct address_space *space;
    uint32_t tid;
    struct frame_registers registers;
    struct stack_memory memory;
    uint64_t last_slot, last_return; // the latest return address that was read
    bool has_changed_stacks;
};

// The site of the call that `address` returns from, or NULL if there is none.
static struct code_site *call_before(struct cursor *cursor, uint64_t address) {
    uint8_t bytes[LONGEST_CALL];
    struct code_site *site = space_site(cursor->space, cursor->tid, address - 1);
    return site && (site->kind == CODE_PROBE ||
                    (space_read_code(cursor->space, cursor->tid, address - sizeof bytes, bytes,
                                     sizeof bytes) &&
                     ends_with_call(bytes)))
               ? site
               : NULL;
}

static bool calls(struct cursor *cursor, struct code_site *caller, const struct code_site *callee) {
    struct code_place target = space_call_target(cursor->space, cursor->tid, caller);
    return target.file && target.file == callee->place.file && target.function != NONE &&
           target.function == callee->place.function;
}

// A blocked thread's frame pointer is not shown, unless a frame below has saved it. The function's
// prologue gives the least size of its frame, and the return address lies there or, after alloca,
// further up.
static bool find_frame_pointer(struct cursor *cursor, const struct code_site *site) {
    uint8_t prologue[PROLOGUE_SIZE];
    struct code_place place = site->place;
    if (!place.file || place.function == NONE ||
        !image_read(&place.file->image, place.function, prologue, sizeof prologue))
        return false;
    uint64_t least = cursor->registers.values[DWARF_STACK_POINTER] + prologue_depth(prologue), word;
    for (uint64_t slot = least;
         slot < least + LONGEST_SEARCH && stack_word(&cursor->memory, slot, &word); slot += WORD) {
        struct code_site *caller = call_before(cursor, word);
        if (caller && (slot == least || calls(cursor, caller, site) || !caller->target.file)) {
            cursor->registers.values[DWARF_FRAME_POINTER] = slot - WORD;
            cursor->registers.known |= 1 << DWARF_FRAME_POINTER;
            return true;
        }
    }
    return false;
}

static bool is_signal_return(struct cursor *cursor, uint64_t address) {
    uint8_t next[EPILOGUE_SIZE];
    struct unwind_rule rule;
    return space_read_code(cursor->space, cursor->tid, address, next, sizeof next) &&
           rule_by_instructions(next, false, &rule) && rule.ends_signal;
}

static bool leads_to_call(struct cursor *cursor, const struct unwind_rule *rule) {
    uint64_t address;
    return register_is_known(&cursor->registers, rule->cfa_base) &&
           stack_word(&cursor->memory,
                      cursor->registers.values[rule->cfa_base] + (uint64_t)rule->cfa.offset - WORD,
                      &address) &&
           (call_before(cursor, address) || is_signal_return(cursor, address));
}

// A thread's first frame has no frame pointer, and a process's lies at the start of its stack.
static bool seems_outermost(struct cursor *cursor) {
    const struct frame_registers *registers = &cursor->registers;
    return (register_is_known(registers, DWARF_FRAME_POINTER) &&
            !registers->values[DWARF_FRAME_POINTER]) ||
           space_stack_start(cursor->space, cursor->tid) - registers->values[DWARF_STACK_POINTER] <
               FIRST_FRAMES;
}

// For code with no table. Its next instructions may show how it returns; failing that, it is taken
// to keep a frame pointer.
static const struct unwind_rule *guess_rule(struct cursor *cursor, const struct stack_frame *frame,
                                            struct unwind_rule *guess) {
    uint8_t next[EPILOGUE_SIZE];
    struct code_place place = frame->site->place;
    bool in_file = place.file && place.file->is_elf;
    if (frame->site->keeps_frame_pointer && !frame->interrupted) {
        *guess = rule_by_frame_pointer();
        return guess;
    }
    const struct unwind_rule *ahead =
        in_file ? rule_guessed_at(place.file, (uint32_t)place.address + !frame->interrupted) : NULL;
    bool recognised =
        space_read_code(cursor->space, cursor->tid, frame->site->address + !frame->interrupted,
                        next, sizeof next) &&
        rule_by_instructions(next, frame->interrupted, guess);
    if (recognised && guess->ends_signal)
        return guess;
    if (ahead && leads_to_call(cursor, ahead))
        return ahead;
    if (!recognised)
        *guess = rule_by_frame_pointer();
    frame->site->keeps_frame_pointer = !in_file && !recognised && !frame->interrupted;
    guess->outermost = in_file && !leads_to_call(cursor, guess) && seems_outermost(cursor);
    return guess;
}

static bool find_cfa(struct cursor *cursor, const struct code_site *site,
                     const struct unwind_rule *rule, struct evaluation *evaluation) {
    const struct frame_registers *registers = &cursor->registers;
    if (rule->cfa.steps) {
        bool known = evaluate(evaluation, rule->cfa);
        evaluation->cfa = evaluation->result;
        return known;
    }
    if (!register_is_known(registers, rule->cfa_base) &&
        (rule->cfa_base != DWARF_FRAME_POINTER || !find_frame_pointer(cursor, site)))
        return false;
    evaluation->cfa = registers->values[rule->cfa_base] + (uint64_t)rule->cfa.offset;
    // Generated code may keep its frames on a stack of its own, as Erlang's does.
    return !rule->guessed || evaluation->cfa > registers->values[DWARF_STACK_POINTER] ||
           (!cursor->has_changed_stacks &&
            (cursor->has_changed_stacks = leads_to_call(cursor, rule)));
}

// Moves the cursor to the caller.
static bool step(struct cursor *cursor, struct stack_frame *frame, const struct unwind_rule *rule) {
    struct evaluation evaluation = {.registers = &cursor->registers, .memory = &cursor->memory};
    if (!find_cfa(cursor, frame->site, rule, &evaluation))
        return false;
    struct frame_registers caller = cursor->registers;
    uint64_t sp = caller.values[DWARF_STACK_POINTER];
    caller.values[DWARF_STACK_POINTER] = evaluation.cfa;
    caller.known &= ~(1U << DWARF_PC);
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->count;
         saved++) {
        evaluation.result = evaluation.cfa + (uint64_t)saved->place.offset;
        evaluation.is_value = false;
        bool known = !saved->place.steps || evaluate(&evaluation, saved->place);
        uint64_t value = evaluation.result;
        if (known && !evaluation.is_value && sp - value - 1 < RED_ZONE)
            continue; // an epilogue has restored it already
        known = known && (evaluation.is_value || stack_word(&cursor->memory, value, &value));
        caller.values[saved->number] = value;
        caller.known = (caller.known & ~(1U << saved->number)) | (uint32_t)known << saved->number;
        if (saved->number == DWARF_PC && !evaluation.is_value)
            frame->slot = evaluation.result;
    }
    bool moved = caller.values[DWARF_STACK_POINTER] != sp ||
                 caller.values[DWARF_PC] != cursor->registers.values[DWARF_PC];
    cursor->registers = caller;
    return moved && register_is_known(&caller, DWARF_PC);
}

// What lies beyond the copy is read later, and belongs to the same stack only if the last call in
// the copy is still open, or if the first one beyond it names the function that it should.
static bool joins_copy(struct cursor *cursor, const struct stack_frame *frame) {
    uint64_t now;
    struct code_site *caller = call_before(cursor, cursor->registers.values[DWARF_PC]);
    return (caller && calls(cursor, caller, frame->site)) ||
           (tracee_read((pid_t)cursor->tid, cursor->last_slot, &now, sizeof now) &&
            now == cursor->last_return);
}

// A stack keeps the remains of calls that have returned, and those can lead to a caller that is
// new. So what is read long after the sample is trusted only for calls that are known to be made.
static bool is_credible(struct cursor *cursor, const struct stack_frame *frame, bool late) {
    struct code_site *caller =
        space_site(cursor->space, cursor->tid, cursor->registers.values[DWARF_PC] - 1);
    if (!caller)
        return true; // it will be cut there anyway
    if (!late)
        caller->last_callee = frame->site->place;
    return (caller->last_callee.file == frame->site->place.file &&
            caller->last_callee.function == frame->site->place.function) ||
           calls(cursor, caller, frame->site);
}

static bool walk(struct cursor *cursor, stack_frames_t *frames) {
    bool interrupted = true, joined = !cursor->memory.sample->copy_size;
    bool is_old = !joined && now_ns() - cursor->memory.sample->at_ns > FRESH;
    while (frames->count < MOST_FRAMES) {
        uint64_t address = cursor->registers.values[DWARF_PC] - !interrupted;
        struct code_site *site = space_site(cursor->space, cursor->tid, address);
        if (!site) {
            cursor->space->stale = true;
            return false;
        }
        VEC_PUSH(*frames, (struct stack_frame){address, 0, site, interrupted, false});
        struct stack_frame *frame = &frames->items[frames->count - 1];
        struct unwind_rule guess;
        cursor->registers.values[DWARF_STACK_POINTER] += site->lowered;
        cursor->registers.values[DWARF_PC] += site->address - address;
        const struct unwind_rule *rule =
            site->rule ? site->rule : guess_rule(cursor, frame, &guess);
        frame->ends_signal = rule->ends_signal;
        if (rule->outermost)
            return true;
        if (!step(cursor, frame, rule))
            return false;
        if (!cursor->registers.values[DWARF_PC])
            return !rule->guessed; // as at the start of a coroutine
        if (!joined && cursor->memory.left_copy && !(joined = joins_copy(cursor, frame)))
            return false;
        if (!is_credible(cursor, frame, is_old && cursor->memory.left_copy))
            return false;
        cursor->last_slot = frame->slot;
        cursor->last_return = cursor->registers.values[DWARF_PC];
        interrupted = rule->ends_signal;
    }
    return false;
}

bool unwind(struct address_space *space, const struct stack_sample *sample,
            stack_frames_t *frames) {
    struct cursor cursor; // its window is large, and need not be cleared
    cursor.space = space;
    cursor.tid = sample->tid;
    cursor.registers = sample->registers;
    cursor.last_slot = cursor.last_return = 0;
    cursor.has_changed_stacks = false;
    cursor.memory.sample = sample;
    cursor.memory.left_copy = false;
    cursor.memory.window_start = cursor.memory.window_size = 0;
    frames->count = 0;
    space_update(space, sample->tid, sample->at_ns, sample->registers.values[DWARF_PC]);
    return walk(&cursor, frames);
}
