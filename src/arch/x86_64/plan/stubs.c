#include "plan/stubs.h"

#include "code/machine.h"
#include "plan/depths.h"
#include "plan/probes.h"
#include "protocol/probe.h"

enum { RETURN_ADDRESS = 8 };

// What one thread writes with. It refers to another's labels, and makes none for it.
struct writer {
    const struct code *code;
    struct assembler *out;
    struct patches patches;
    const uint32_t *ways_in;
    uint32_t *copies;
};

// Each chunk has a label for each of these, in this order.
enum way_in { BY_GATE, BY_CALL, BY_JUMP, BY_BARE_JUMP, BY_PLT_CALL, BY_PLT_JUMP, WAYS_IN };

static struct place way_into(const struct writer *writer, const struct chunk *chunk,
                             enum way_in way) {
    return (struct place){AT_LABEL, writer->ways_in[chunk_number(writer->code, chunk)] + way};
}

static struct place copy_of(struct writer *writer, const struct instruction *instruction) {
    uint32_t *label = &writer->copies[instruction - writer->code->instructions.items];
    if (*label == NONE)
        *label = new_label(writer->out).value;
    return (struct place){AT_LABEL, *label};
}

static const uint8_t *bytes_of(const struct writer *writer, const struct instruction *instruction) {
    return image_bytes(&writer->code->image, instruction->address, instruction->length);
}

static uint32_t word_of(const struct code *code, const struct chunk *chunk) {
    if (!chunk->probing)
        return 0;
    uint32_t word = chunk->function | (chunk->probing == FRAMELESS ? PROBE_FRAMELESS : 0U) |
                    (is_counted_by_runtime(code, chunk) ? PROBE_WHOLE : 0U);
    if (chunk->flags & PLAN_READY)
        return word | PROBE_BOOT;
    if (chunk->flags & (PLAN_CONSTRUCTOR | PLAN_DLOPEN))
        return word | PROBE_BOOT | PROBE_TIMED;
    return word |
           (word & PROBE_WHOLE && chunk->flags & (PLAN_TIMED | PLAN_TRACED) ? PROBE_TIMED : 0);
}

static struct probe probe_before(struct writer *writer, const struct chunk *chunk,
                                 const struct instruction *instruction) {
    const struct plan_options *options = writer->code->options;
    return (struct probe){.out = writer->out,
                          .address = instruction->address,
                          .live = instruction->live | chunk->live_out,
                          .live_directly = instruction->live | chunk->live_out_directly,
                          .positions = options->positions,
                          .ticks = options->ticks,
                          .counts_reads = times_calls(options),
                          .timed = times_calls(options) && chunk->reports_returns,
                          .tracing = options->tracing,
                          .spares_stack = chunk->spares_stack,
                          .word = word_of(writer->code, chunk),
                          .function = chunk->span.address,
                          .place = chunk->place,
                          .depth = chunk->depth,
                          .fills_own_slot = chunk->fills_own_slot,
                          .only_jumps = chunk->only_jumps,
                          .intercept = chunk->intercept,
                          .trace = chunk->flags & (PLAN_TRACED | PLAN_TRACE_ROOT)};
}

static void write_exit_probe(const struct probe *probe, const struct chunk *chunk) {
    if (chunk->changes_stacks)
        probe_event(probe, PROBE_SWITCH);
    else if (chunk->reports_returns)
        probe_exit(probe, chunk->host == NONE);
}

// The probe before a jump out of the function, to code that has no tail entry.
static void write_jump_probe(struct writer *writer, const struct chunk *chunk,
                             const struct instruction *jump) {
    const struct code *code = writer->code;
    struct probe probe = probe_before(writer, chunk, jump);
    const struct chunk *callee = is_direct_jump(jump) ? chunk_at(code, jump->target) : NULL;
    struct place slot = in_module(machine_slot(code, jump));
    struct jump_source operand = {NULL, bytes_of(writer, jump), jump->length, jump->field};
    if (chunk->changes_stacks && !chunk->calls && slot.value == NONE && !is_direct_jump(jump)) {
        probe_switch_jump(&probe, &operand);
    } else if (chunk->host == NONE || jumps_to_left_out(code, jump) ||
               (slot.value == NONE && is_direct_jump(jump) && !(callee && callee->probing))) {
        write_exit_probe(&probe, chunk);
    } else if (slot.value != NONE) {
        probe_jump(&probe, &(struct jump_source){.slot = &slot});
    } else {
        probe.function = jump->target;
        probe_jump(&probe, callee ? NULL : &operand);
    }
}

static bool needs_jump_probe(const struct code *code, const struct chunk *chunk,
                             const struct instruction *jump) {
    if (jump->kind == RETURN || !needs_exit_probe(code, chunk, jump))
        return false;
    const struct chunk *callee = is_direct_jump(jump) ? chunk_at(code, jump->target) : NULL;
    return chunk->host == NONE || !((callee && callee->direct) || chunk_behind_plt(code, jump));
}

// A call that is made at another depth than its function's others must first fill the slot there.
// The runtime takes every call that leads into the stubs to have done so.
static struct place way_for_call(struct writer *writer, const struct chunk *chunk,
                                 const struct instruction *call, struct place callee) {
    struct assembler *out = writer->out;
    const struct plan_range *range = range_of(writer->code, chunk, call);
    const struct chunk *known = chunk_at(writer->code, call->target);
    if (is_at_depth(range))
        return callee;
    struct probe probe = {.out = out, .address = call->target, .live = SCRATCH_REGISTERS};
    if (known)
        probe = probe_before(writer, known, entry_of(writer->code, known));
    if (range->base == RETURN_UNKNOWN || probe.live & SCRATCH_FLAGS)
        return in_module(call->target);
    struct place way = new_label(out);
    out->section = WARM;
    bind_label(out, way);
    stand_for(out, probe.address, 0, false);
    probe_call(&probe, range);
    emit_jump(out, ALWAYS, callee);
    out->section = HOT;
    return way;
}

// Where a jump that is no call goes on, or NULL. One to a function's start is a loop.
static const struct instruction *landing_in(const struct code *code, const struct chunk *holder,
                                            uint32_t address) {
    return address == holder->span.address && holder->probing ? entry_of(code, holder)
                                                              : instruction_at(code, address);
}

// Where a direct call or jump leads, once any probe before it has run.
static struct place destination(struct writer *writer, const struct chunk *chunk,
                                const struct instruction *branch) {
    const struct code *code = writer->code;
    const struct chunk *holder =
        span_holds(chunk->span, branch->target) ? chunk : chunk_holding(code, branch->target);
    const struct chunk *exported =
        holder || chunk->host == NONE ? NULL : chunk_behind_plt(code, branch);
    if (exported)
        return branch->kind == CALL
                   ? way_for_call(writer, chunk, branch, way_into(writer, exported, BY_PLT_CALL))
                   : way_into(writer, exported, BY_PLT_JUMP);
    if (branch->kind == CALL && chunk->host != NONE && span_holds(code->plt, branch->target))
        return way_for_call(writer, chunk, branch, in_module(branch->target));
    if (!holder)
        return in_module(branch->target);
    if (branch->kind == CALL || branch->marks & EXITS) {
        if (branch->target != holder->span.address || !holder->direct || chunk->host == NONE)
            return in_module(branch->target);
        return branch->kind == CALL
                   ? way_for_call(writer, chunk, branch, way_into(writer, holder, BY_CALL))
                   : way_into(writer, holder, chunk->only_jumps ? BY_BARE_JUMP : BY_JUMP);
    }
    const struct instruction *target = landing_in(code, holder, branch->target);
    bool in_stub = target && (target->marks & MOVED || (target->marks & branch->marks & COPIED));
    return in_stub ? copy_of(writer, target) : in_module(branch->target);
}

// The same, with that probe on the way.
static struct place way_to(struct writer *writer, const struct chunk *chunk,
                           const struct instruction *branch) {
    struct assembler *out = writer->out;
    if (!needs_jump_probe(writer->code, chunk, branch))
        return destination(writer, chunk, branch);
    struct place way = new_label(out);
    out->section = WARM;
    bind_label(out, way);
    stand_for(out, branch->address, 0, false);
    write_jump_probe(writer, chunk, branch);
    emit_jump(out, ALWAYS, destination(writer, chunk, branch));
    out->section = HOT;
    return way;
}

static void write_call_as_jump(struct writer *writer, const struct chunk *chunk,
                               const struct instruction *call) {
    struct assembler *out = writer->out;
    struct place target =
        call->kind == CALL ? destination(writer, chunk, call) : in_module(call->target);
    emit_memory(out, STORE, RAX, at(RSP, -2 * RETURN_ADDRESS));
    emit_memory(out, LOAD_ADDRESS, RAX, at_place(in_module(call->address + call->length)));
    emit_push(out, RAX);
    stand_for(out, call->address, RETURN_ADDRESS, false);
    emit_memory(out, LOAD, RAX, at(RSP, -RETURN_ADDRESS));
    if (call->kind == CALL)
        emit_jump(out, ALWAYS, target);
    else
        emit_as_jump(out, bytes_of(writer, call), call->length, call->field,
                     call->reference ? &target : NULL);
}

static void write_copy(struct writer *writer, const struct chunk *chunk,
                       const struct instruction *instruction) {
    struct assembler *out = writer->out;
    const uint8_t *bytes = bytes_of(writer, instruction);
    struct place target = in_module(instruction->target);
    bind_label(out, copy_of(writer, instruction));
    stand_for(out, instruction->address, 0, true);
    if (instruction->kind == RETURN) {
        struct probe probe = probe_before(writer, chunk, instruction);
        write_exit_probe(&probe, chunk);
    } else if (instruction->kind != BRANCH && needs_jump_probe(writer->code, chunk, instruction)) {
        write_jump_probe(writer, chunk, instruction);
    }
    if (is_call(instruction))
        write_call_as_jump(writer, chunk, instruction);
    else if (instruction->kind == BRANCH)
        emit_jump(out, condition_of(bytes, instruction->field), way_to(writer, chunk, instruction));
    else if (instruction->kind == JUMP)
        emit_jump(out, ALWAYS, destination(writer, chunk, instruction));
    else
        emit_copy(out, bytes, instruction->length, instruction->field,
                  instruction->reference && instruction->reference != REFERS_BY_NUMBER ? &target
                                                                                       : NULL);
}

static void write_way_back(struct writer *writer, const struct chunk *chunk,
                           const struct instruction *last) {
    const struct instruction *next = last + 1 < end_of(writer->code, chunk) ? last + 1 : NULL;
    if (!falls_through(last) || is_call(last) || (next && next->marks & COPIED))
        return;
    if (next && next->marks & WATCHED) {
        struct probe probe = probe_before(writer, chunk, next);
        probe_syscall(&probe, next->length);
        return;
    }
    stand_for(writer->out, next ? next->address : last->address, 0, next);
    emit_jump(writer->out, ALWAYS, in_module(last->address + last->length));
}

static void begin_gate(struct writer *writer, const struct instruction *instruction,
                       struct place gate) {
    bind_label(writer->out, gate);
    patch_gate(&writer->patches, instruction, gate);
    if (instruction->marks & CALL_GATE) {
        stand_for(writer->out, instruction->address, RETURN_ADDRESS, false);
        emit_memory(writer->out, LOAD_ADDRESS, RSP, at(RSP, RETURN_ADDRESS));
    }
    stand_for(writer->out, instruction->address, 0, false);
}

static void write_entry(struct writer *writer, const struct chunk *chunk) {
    struct assembler *out = writer->out;
    const struct instruction *entry = entry_of(writer->code, chunk);
    struct probe probe = probe_before(writer, chunk, entry);
    bool behind_plt = chunk->direct && chunk->plt_entry;
    struct entries entries = {
        .by_call = way_into(writer, chunk, BY_CALL),
        .by_jump = {way_into(writer, chunk, BY_JUMP), way_into(writer, chunk, BY_BARE_JUMP)},
        .by_plt_call = way_into(writer, chunk, BY_PLT_CALL),
        .by_plt_jump = way_into(writer, chunk, BY_PLT_JUMP),
        .called = chunk->called,
        .jumped_to = {chunk->jumped_to[false], chunk->jumped_to[true]},
        .plt_entry = behind_plt ? chunk->plt_entry : 0,
        .plt_slot = chunk->plt_slot};
    // Where no pointer is known to lead, the gate is seldom passed, and so it stands aside.
    bool expected = is_reached_by_pointer(chunk) || !chunk->direct;
    out->section = !expected ? COLD : behind_plt ? WARM : HOT;
    if (expected)
        align_code(out, STUB_ALIGNMENT);
    begin_gate(writer, entry, way_into(writer, chunk, BY_GATE));
    if (chunk->hook == HOOK_LOADER)
        probe_event(&probe, PROBE_LOADER);
    else
        probe_entry(&probe, &entries);
}

static void write_gate(struct writer *writer, const struct chunk *chunk,
                       const struct instruction *instruction) {
    struct assembler *out = writer->out;
    bool resumes = instruction->marks & RESUMES && chunk->touched &&
                   watches_resumptions(writer->code->options);
    if (!resumes && !(instruction->marks & CALL_GATE)) {
        patch_gate(&writer->patches, instruction, copy_of(writer, instruction));
        return;
    }
    out->section = WARM;
    begin_gate(writer, instruction, new_label(out));
    struct probe probe = probe_before(writer, chunk, instruction);
    if (resumes)
        probe_event(&probe, PROBE_RESUME);
    emit_jump(out, ALWAYS, copy_of(writer, instruction));
    out->section = HOT;
}

static void redirect(struct writer *writer, const struct chunk *chunk,
                     const struct instruction *branch) {
    if ((branch->kind != CALL && !is_direct_jump(branch)) || branch->marks & (MOVED | FIXED) ||
        (branch->marks & (SHORT | HAS_ISLAND)) == SHORT)
        return;
    struct place way = way_to(writer, chunk, branch);
    if (way.kind == AT_LABEL)
        patch_branch(&writer->patches, branch, way);
}

static void write_chunk(struct writer *writer, const struct chunk *chunk) {
    const struct code *code = writer->code;
    const struct instruction *entry =
        chunk->probing || (chunk->hook && chunk->entered) ? entry_of(code, chunk) : NULL;
    if (entry)
        write_entry(writer, chunk);
    EACH_INSTRUCTION (instruction, code, chunk) {
        if (instruction->marks & COPIED) {
            write_copy(writer, chunk, instruction);
            write_way_back(writer, chunk, instruction);
        }
        if (instruction->marks & (GATE | CALL_GATE) && instruction != entry)
            write_gate(writer, chunk, instruction);
        if (chunk->host != NONE || instruction->kind != CALL)
            redirect(writer, chunk, instruction);
    }
}

static void make_ways_in(struct stubs *stubs, const struct shard *shard) {
    struct assembler *out = &stubs->outs[shard->number];
    out->number = (uint32_t)shard->number;
    for (const struct chunk *chunk = shard->first; chunk < shard->end; chunk++) {
        stubs->ways_in[chunk_number(stubs->code, chunk)] = new_label(out).value;
        for (int way = 1; way < WAYS_IN; way++)
            new_label(out);
    }
}

static struct writer writer_of(struct stubs *stubs, size_t shard) {
    return (struct writer){
        stubs->code, &stubs->outs[shard], {.code = stubs->code}, stubs->ways_in, stubs->copies};
}

// A jump into another chunk may need the label of a copy before that chunk is written.
static void label_shared_copies(struct stubs *stubs) {
    const struct code *code = stubs->code;
    VEC_EACH (crossing, code->crossings) {
        if (crossing->to == NONE || branch_of(code, crossing)->kind == CALL)
            continue;
        struct writer writer =
            writer_of(stubs, maker_of((struct place){AT_LABEL, stubs->ways_in[crossing->to]}));
        const struct instruction *target =
            landing_in(code, &code->chunks.items[crossing->to], crossing->target);
        if (target)
            copy_of(&writer, target);
    }
}

static void write_shard(struct shard *shard) {
    struct stubs *stubs = shard->context;
    struct writer writer = writer_of(stubs, shard->number);
    for (const struct chunk *chunk = shard->first; chunk < shard->end; chunk++)
        if (!chunk->unsafe)
            write_chunk(&writer, chunk);
    align_code(writer.out, CODE_ALIGNMENT);
    stubs->patches[shard->number] = writer.patches;
}

static void link_shard(struct shard *shard) {
    struct stubs *stubs = shard->context;
    link_sections(stubs->outs, &stubs->outs[shard->number]);
    patches_link(&stubs->patches[shard->number], stubs->outs);
}

void stubs_write(struct stubs *stubs, const struct code *code, uint32_t start) {
    struct shards shards = shards_of(code, stubs);
    *stubs = (struct stubs){.code = code,
                            .count = shards.count,
                            .ways_in = zeroed(code->chunks.count, sizeof *stubs->ways_in),
                            .copies = zeroed(code->instructions.count, sizeof *stubs->copies)};
    for (size_t i = 0; i < code->instructions.count; i++)
        stubs->copies[i] = NONE;
    for (size_t i = 0; i < shards.count; i++)
        make_ways_in(stubs, &shards.items[i]);
    label_shared_copies(stubs);
    shards_run(&shards, write_shard);
    place_sections(stubs->outs, stubs->count, start);
    shards_run(&shards, link_shard);
    for (size_t i = 1; i < stubs->count; i++)
        patches_join(stubs->patches, &stubs->patches[i]);
}

void stubs_free(struct stubs *stubs) {
    for (size_t i = 0; i < stubs->count; i++)
        assembler_free(&stubs->outs[i]);
    VEC_FREE(stubs->patches->list);
    free(stubs->ways_in);
    free(stubs->copies);
}
