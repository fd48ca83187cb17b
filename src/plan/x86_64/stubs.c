#include "plan/x86_64/stubs.h"

#include "format/probe.h"
#include "plan/names.h"
#include "plan/x86_64/machine.h"
#include "plan/x86_64/probes.h"

enum { STUB_ALIGNMENT = 16, RETURN_ADDRESS = 8 };

// The first labels are these, for each chunk in turn.
enum way_in { BY_GATE, BY_CALL, BY_JUMP, WAYS_IN };

static struct place way_into(const struct stubs *stubs, const struct chunk *chunk,
                             enum way_in way) {
    return (struct place){AT_LABEL, chunk_number(stubs->code, chunk) * WAYS_IN + way};
}

static struct place copy_of(struct stubs *stubs, const struct instruction *instruction) {
    uint32_t *label = &stubs->copies[instruction - stubs->code->instructions.items];
    if (!*label)
        *label = new_label(&stubs->out).value;
    return (struct place){AT_LABEL, *label};
}

static const uint8_t *bytes_of(const struct stubs *stubs, const struct instruction *instruction) {
    return image_bytes(&stubs->code->image, instruction->address, instruction->length);
}

static uint32_t word_of(const struct chunk *chunk) {
    static const uint32_t kinds[] = {[LEAF] = PROBE_LEAF, [FRAMELESS] = PROBE_FRAMELESS};
    if (!chunk->probing)
        return 0;
    uint32_t word = chunk->function | kinds[chunk->probing];
    if (chunk->flags & PLAN_READY)
        return word | PROBE_BOOT;
    if (chunk->flags & (PLAN_CONSTRUCTOR | PLAN_DLOPEN))
        return word | PROBE_BOOT | PROBE_TIMED;
    return word | (chunk->flags & PLAN_TIMED ? PROBE_TIMED : 0);
}

static struct probe probe_before(struct stubs *stubs, const struct chunk *chunk,
                                 const struct instruction *instruction) {
    return (struct probe){&stubs->out,
                          instruction->address,
                          instruction->live | chunk->live_out,
                          stubs->code->options->ticks,
                          word_of(chunk),
                          chunk->span.address};
}

static void write_exit_probe(const struct probe *probe, const struct chunk *chunk) {
    probe_exit(probe, chunk->switches ? PROBE_SWITCH : PROBE_LEAVE,
               !chunk->probing && !chunk->switches);
}

static bool leads_to_left_out(const struct code *code, uint32_t slot) {
    uint32_t import = map_get(&code->slots, slot, 0);
    return import != NONE && is_left_out(code->imports.items[import]) &&
           !code->options->whole_runtime;
}

// The probe before a jump out of the function, to code that has no tail entry.
static void write_jump_probe(struct stubs *stubs, const struct chunk *chunk,
                             const struct instruction *jump) {
    const struct code *code = stubs->code;
    struct probe probe = probe_before(stubs, chunk, jump);
    const struct chunk *callee = is_direct_jump(jump) ? chunk_at(code, jump->target) : NULL;
    struct place slot = in_module(machine_slot(code, jump));
    if (slot.value != NONE && !leads_to_left_out(code, slot.value)) {
        probe_jump(&probe, &(struct jump_source){.slot = &slot});
    } else if (callee && callee->probing) {
        probe.function = jump->target;
        probe_jump(&probe, NULL);
    } else if (slot.value != NONE || is_direct_jump(jump)) {
        write_exit_probe(&probe, chunk);
    } else if (chunk->switches && !chunk->calls) {
        probe_event(&probe, PROBE_SWITCH_JUMP);
    } else {
        probe_jump(&probe,
                   &(struct jump_source){NULL, bytes_of(stubs, jump), jump->length, jump->field});
    }
}

static bool needs_jump_probe(const struct code *code, const struct chunk *chunk,
                             const struct instruction *jump) {
    if (!(jump->marks & EXITS) || !has_exit_probes(chunk))
        return false;
    const struct chunk *callee = is_direct_jump(jump) ? chunk_at(code, jump->target) : NULL;
    return !callee || !callee->direct;
}

// Where a direct call or jump leads, once any probe before it has run.
static struct place destination(struct stubs *stubs, const struct chunk *chunk,
                                const struct instruction *branch) {
    const struct code *code = stubs->code;
    const struct chunk *holder =
        span_holds(chunk->span, branch->target) ? chunk : chunk_holding(code, branch->target);
    if (!holder)
        return in_module(branch->target);
    bool to_start = branch->target == holder->span.address;
    if (branch->kind == CALL || branch->marks & EXITS) {
        if (!to_start || !holder->direct)
            return in_module(branch->target);
        return way_into(stubs, holder,
                        branch->kind != CALL && has_exit_probes(chunk) ? BY_JUMP : BY_CALL);
    }
    const struct instruction *target = instruction_at(code, branch->target);
    if (!target)
        return in_module(branch->target);
    if (to_start && holder->probing)
        target = entry_of(code, holder); // a loop, which is no call
    bool in_stub = target->marks & MOVED || (target->marks & branch->marks & COPIED);
    return in_stub ? copy_of(stubs, target) : in_module(branch->target);
}

// The same, with that probe on the way.
static struct place way_to(struct stubs *stubs, const struct chunk *chunk,
                           const struct instruction *branch) {
    struct assembler *out = &stubs->out;
    if (!needs_jump_probe(stubs->code, chunk, branch))
        return destination(stubs, chunk, branch);
    struct place way = new_label(out);
    out->section = WARM;
    bind_label(out, way);
    stand_for(out, branch->address, 0, false);
    write_jump_probe(stubs, chunk, branch);
    emit_jump(out, ALWAYS, destination(stubs, chunk, branch));
    out->section = HOT;
    return way;
}

static void write_call_as_jump(struct stubs *stubs, const struct chunk *chunk,
                               const struct instruction *call) {
    struct assembler *out = &stubs->out;
    struct place target = in_module(call->target);
    emit_memory(out, STORE, RAX, at(RSP, -2 * RETURN_ADDRESS));
    emit_memory(out, LOAD_ADDRESS, RAX, at_place(in_module(call->address + call->length)));
    emit_push(out, RAX);
    stand_for(out, call->address, RETURN_ADDRESS, false);
    emit_memory(out, LOAD, RAX, at(RSP, -RETURN_ADDRESS));
    if (call->kind == CALL)
        emit_jump(out, ALWAYS, destination(stubs, chunk, call));
    else
        emit_as_jump(out, bytes_of(stubs, call), call->length, call->field,
                     call->reference ? &target : NULL);
}

static void write_copy(struct stubs *stubs, const struct chunk *chunk,
                       const struct instruction *instruction) {
    struct assembler *out = &stubs->out;
    const uint8_t *bytes = bytes_of(stubs, instruction);
    struct place target = in_module(instruction->target);
    bind_label(out, copy_of(stubs, instruction));
    stand_for(out, instruction->address, 0, true);
    if (instruction->kind == RETURN && has_exit_probes(chunk)) {
        struct probe probe = probe_before(stubs, chunk, instruction);
        write_exit_probe(&probe, chunk);
    } else if (instruction->kind != BRANCH && needs_jump_probe(stubs->code, chunk, instruction)) {
        write_jump_probe(stubs, chunk, instruction);
    }
    if (is_call(instruction))
        write_call_as_jump(stubs, chunk, instruction);
    else if (instruction->kind == BRANCH)
        emit_jump(out, condition_of(bytes, instruction->field), way_to(stubs, chunk, instruction));
    else if (instruction->kind == JUMP)
        emit_jump(out, ALWAYS, destination(stubs, chunk, instruction));
    else
        emit_copy(out, bytes, instruction->length, instruction->field,
                  instruction->reference && instruction->reference != REFERS_BY_NUMBER ? &target
                                                                                       : NULL);
}

static void write_way_back(struct stubs *stubs, const struct chunk *chunk,
                           const struct instruction *last) {
    const struct instruction *next = last + 1 < end_of(stubs->code, chunk) ? last + 1 : NULL;
    if (!falls_through(last) || is_call(last) || (next && next->marks & COPIED))
        return;
    if (next && next->marks & WATCHED) {
        struct probe probe = probe_before(stubs, chunk, next);
        probe_syscall(&probe, next->length);
        return;
    }
    stand_for(&stubs->out, next ? next->address : last->address, 0, next);
    emit_jump(&stubs->out, ALWAYS, in_module(last->address + last->length));
}

static void begin_gate(struct stubs *stubs, const struct instruction *instruction,
                       struct place gate) {
    bind_label(&stubs->out, gate);
    patch_gate(stubs, instruction, gate);
    if (instruction->marks & CALL_GATE) {
        stand_for(&stubs->out, instruction->address, RETURN_ADDRESS, false);
        emit_memory(&stubs->out, LOAD_ADDRESS, RSP, at(RSP, RETURN_ADDRESS));
    }
    stand_for(&stubs->out, instruction->address, 0, false);
}

static void write_entry(struct stubs *stubs, const struct chunk *chunk) {
    struct assembler *out = &stubs->out;

    const struct instruction *entry = entry_of(stubs->code, chunk);
    struct probe probe = probe_before(stubs, chunk, entry);
    if (chunk->jumped_to) {
        out->section = WARM;
        align_code(out, STUB_ALIGNMENT);
        bind_label(out, way_into(stubs, chunk, BY_JUMP));
        stand_for(out, entry->address, 0, false);
        probe_tail_entry(&probe);
        emit_jump(out, ALWAYS, copy_of(stubs, entry));
        out->section = HOT;
    }
    align_code(out, STUB_ALIGNMENT);
    begin_gate(stubs, entry, way_into(stubs, chunk, BY_GATE));
    if (chunk->hook == HOOK_LOADER)
        probe_event(&probe, PROBE_LOADER);
    else if (chunk->hook == HOOK_FIND_UNWIND)
        probe_find_unwind(&probe);
    else
        probe_entry(&probe, way_into(stubs, chunk, BY_CALL), chunk->address_taken);
}

static void write_gate(struct stubs *stubs, const struct chunk *chunk,
                       const struct instruction *instruction) {
    struct assembler *out = &stubs->out;
    bool resumes = instruction->marks & RESUMES && chunk->touched;
    if (!resumes && !(instruction->marks & CALL_GATE)) {
        patch_gate(stubs, instruction, copy_of(stubs, instruction));
        return;
    }
    out->section = WARM;
    begin_gate(stubs, instruction, new_label(out));
    struct probe probe = probe_before(stubs, chunk, instruction);
    if (resumes)
        probe_resume(&probe, chunk->broken
                                 ? (struct frame_rule){0}
                                 : image_frame_rule(&stubs->code->image, instruction->address));
    emit_jump(out, ALWAYS, copy_of(stubs, instruction));
    out->section = HOT;
}

static void redirect(struct stubs *stubs, const struct chunk *chunk,
                     const struct instruction *branch) {
    if ((branch->kind != CALL && !is_direct_jump(branch)) || branch->marks & (MOVED | FIXED) ||
        (branch->marks & (SHORT | HAS_ISLAND)) == SHORT)
        return;
    struct place way = way_to(stubs, chunk, branch);
    if (way.kind == AT_LABEL)
        patch_branch(stubs, branch, way);
}

static void write_chunk(struct stubs *stubs, const struct chunk *chunk) {
    const struct code *code = stubs->code;
    const struct instruction *entry =
        chunk->probing || (chunk->hook && chunk->entered) ? entry_of(code, chunk) : NULL;
    if (entry)
        write_entry(stubs, chunk);
    EACH_INSTRUCTION (instruction, code, chunk) {
        if (instruction->marks & COPIED) {
            write_copy(stubs, chunk, instruction);
            write_way_back(stubs, chunk, instruction);
        }
        if (instruction->marks & (GATE | CALL_GATE) && instruction != entry)
            write_gate(stubs, chunk, instruction);
        if (chunk->touched || instruction->kind != CALL)
            redirect(stubs, chunk, instruction);
    }
}

struct stubs stubs_write(const struct code *code, uint32_t start) {
    struct stubs stubs = {.code = code,

                          .copies = zeroed(code->instructions.count, sizeof *stubs.copies)};
    for (size_t i = 0; i < code->chunks.count * WAYS_IN; i++)
        new_label(&stubs.out);
    VEC_EACH (chunk, code->chunks)
        if (!chunk->unsafe)
            write_chunk(&stubs, chunk);
    align_code(&stubs.out, CODE_ALIGNMENT);
    link_sections(&stubs.out, start);
    patches_link(&stubs);
    return stubs;
}

void stubs_free(struct stubs *stubs) {
    assembler_free(&stubs->out);

    free(stubs->copies);

    VEC_FREE(stubs->patches);
}
