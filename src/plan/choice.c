// Decides which functions get probes, and of what kind.
#include "code/known_names.h"
#include "code/machine.h"
#include "code/worklist.h"
#include "plan/intercepts.h"
#include "plan/passes.h"
#include "protocol/probe.h"

#include <string.h>

// libm picks a version of sin for the processor. Each takes the name that the program called.
static void name_resolved_functions(struct code *code) {
    VEC_EACH (resolver, code->chunks) {
        if (!resolver->resolver || !resolver->exported)
            continue;
        EACH_INSTRUCTION (instruction, code, resolver) {
            struct chunk *version = instruction->reference == REFERS_BY_ADDRESS
                                        ? chunk_at(code, instruction->target)
                                        : NULL;
            if (version && !version->exported) {
                version->symbol = resolver->symbol;
                version->exported = true;
            }
        }
    }
}

static bool is_thunk(const struct code *code, const struct chunk *chunk) {
    return chunk->end > chunk->first && !falls_through(entry_of(code, chunk));
}

static bool is_worth_naming(const struct code *code, const struct chunk *chunk) {
    return chunk->exported && !chunk->resolver && !chunk->straight && !is_thunk(code, chunk) &&
           !is_left_out(chunk->symbol) && !why_untouchable(chunk->symbol);
}

static uint32_t flags_for(const struct plan_options *options, const struct chunk *chunk) {
    return (globs_match_names(options->timed, chunk->symbol, chunk->aliases) ? PLAN_TIMED : 0U) |
           (globs_match_names(options->ready, chunk->symbol, chunk->aliases) ? PLAN_READY : 0U) |
           (globs_match_names(options->traced, chunk->symbol, chunk->aliases) ? PLAN_TRACE_ROOT
                                                                              : 0U) |
           (options->boot && loads_modules(chunk->symbol) ? PLAN_DLOPEN : 0U) |
           (options->scope == SCOPE_ENTRIES ? PLAN_RUNTIME : 0U);
}

// Before binutils 2.38, a library's header gave whichever function came first as its entry point.
static bool is_entry_point(const struct image *image, const struct chunk *chunk) {
    return image->header.e_entry &&
           image_address(image, image->header.e_entry) == chunk->span.address &&
           (image->header.e_type == ET_EXEC || image->headerless ||
            image_section(image, ".interp"));
}

static void choose(struct code *code, struct chunk *chunk) {
    const struct plan_options *options = code->options;
    if (!chunk->fragment && !chunk->resolver)
        chunk->intercept = intercept_kind(chunk->symbol, chunk->aliases, options, code->is_glibc);
    if (chunk->fragment || chunk->hook || (options->scope == SCOPE_HOOKS && !chunk->intercept) ||
        is_start_up_code(chunk->symbol) || is_entry_point(&code->image, chunk))
        return;
    chunk->flags |= flags_for(options, chunk);
    bool asked_for =
        (chunk->flags & (PLAN_TIMED | PLAN_READY | PLAN_TRACE_ROOT) && !chunk->resolver) ||
        chunk->intercept;
    if (options->scope == SCOPE_ENTRIES && !asked_for && !is_worth_naming(code, chunk))
        return;
    chunk->listed = true;
    chunk->flags |= options->tracing ? PLAN_TRACED : 0U;
    chunk->skipped = why_untouchable(chunk->symbol);
    if (!chunk->skipped)
        chunk->skipped = globs_match_names(options->excluded, chunk->symbol, chunk->aliases)
                             ? "excluded"
                             : chunk->unsafe;
    chunk->probing = chunk->skipped ? UNPROBED : PROBED;
    chunk->touched = chunk->probing;
}

static bool can_be_hidden(const struct chunk *chunk) {
    return !chunk->listed && !chunk->unsafe && !chunk->fragment && !chunk->hook &&
           !why_untouchable(chunk->symbol);
}

static bool is_inner(const struct chunk *chunk) {
    return can_be_hidden(chunk) && chunk->called && !is_reached_by_pointer(chunk);
}

static bool may_call_back(const struct code *code, const struct chunk *chunk) {
    EACH_INSTRUCTION (call, code, chunk)
        if (call->kind == CALL_INDIRECT && !call->reference)
            return true;
    return false;
}

// Beside a system call, or the program's end, unwinding costs nothing.
static bool may_come_often(const struct chunk *chunk) {
    return chunk->probing && chunk->returns && !has_kind(chunk, SYSCALL);
}

static bool add_callers_of_probes(struct code *code) {
    bool added = false;
    VEC_EACH (crossing, code->crossings) {
        struct chunk *from = &code->chunks.items[crossing->from];
        uint32_t to = crossing->to == NONE
                          ? chunk_number(code, chunk_named_by_plt(code, branch_of(code, crossing)))
                          : crossing->to;
        if (to != NONE && may_come_often(&code->chunks.items[to]) && !from->probing &&
            is_inner(from)) {
            from->probing = PROBED;
            added = true;
        }
    }
    return added;
}

static bool drop_those_with_unprobed_callers(struct code *code) {
    bool dropped = false;
    VEC_EACH (crossing, code->crossings) {
        const struct chunk *from = &code->chunks.items[crossing->from];
        struct chunk *to = crossing->to == NONE ? NULL : &code->chunks.items[crossing->to];
        if (from->fragment && from->owner != NONE)
            from = &code->chunks.items[from->owner];
        if (to && to->probing && !to->listed && !from->probing) {
            to->probing = UNPROBED;
            dropped = true;
        }
    }
    return dropped;
}

// An entry often jumps to an inner function, and a stack then no longer shows the entry.
static bool add_targets_of_jumps(struct code *code) {
    bool added = false;
    VEC_EACH (crossing, code->crossings) {
        const struct instruction *jump = branch_of(code, crossing);
        struct chunk *inner = jump->marks & EXITS ? chunk_at(code, crossing->target) : NULL;
        if (inner && code->chunks.items[crossing->from].probing && can_be_hidden(inner) &&
            !inner->probing && !inner->straight) {
            inner->probing = PROBED;
            added = true;
        }
    }
    return added;
}

// A call from unprobed code must unwind the stack to find its caller, which is slow for qsort's
// comparisons or regexec's allocations. So inner functions that lead to such calls get probes too,
// where only probed functions lead to them.
static void probe_inner_functions(struct code *code) {
    VEC_EACH (chunk, code->chunks)
        if (is_inner(chunk) && may_call_back(code, chunk))
            chunk->probing = PROBED;
    while (add_callers_of_probes(code))
        continue;
    while (drop_those_with_unprobed_callers(code))
        continue;
    while (add_targets_of_jumps(code))
        continue;
    VEC_EACH (chunk, code->chunks) {
        if (chunk->probing && !chunk->listed) {
            chunk->listed = chunk->touched = true;
            chunk->flags |= PLAN_RUNTIME | PLAN_INNER;
        }
    }
}

static bool *touched(struct chunk *chunk) {
    return &chunk->touched;
}

bool jumps_to_left_out(const struct code *code, const struct instruction *jump) {
    uint32_t import = map_get(&code->slots, machine_slot(code, jump), 0);
    return import != NONE && is_left_out(code->imports.items[import]) &&
           !code->options->whole_runtime;
}

bool needs_exit_probe(const struct code *code, const struct chunk *chunk,
                      const struct instruction *exit) {
    if (!(exit->marks & EXITS) || chunk->reports_returns)
        return exit->marks & EXITS;
    if (exit->kind == RETURN || !chunk->touched)
        return false;
    const struct chunk *callee = is_direct_jump(exit) ? chunk_at(code, exit->target) : NULL;
    return callee ? callee->probing : !jumps_to_left_out(code, exit);
}

bool is_counted_by_runtime(const struct code *code, const struct chunk *chunk) {
    return (entry_of(code, chunk)->live | chunk->live_out) & SCRATCH_FLAGS ||
           (chunk->flags & PLAN_TRACED && chunk->spares_stack) ||
           chunk->flags & (PLAN_TIMED | PLAN_READY | PLAN_CONSTRUCTOR | PLAN_DLOPEN);
}

struct chunk *chunk_behind_plt(const struct code *code, const struct instruction *branch) {
    struct chunk *chunk = chunk_named_by_plt(code, branch);
    return chunk && chunk->direct && !is_counted_by_runtime(code, chunk) ? chunk : NULL;
}

static void watch_system_calls(const struct code *code, struct chunk *chunk) {
    EACH_INSTRUCTION (call, code, chunk) {
        if (call->kind != SYSCALL)
            continue;
        uint32_t number = machine_syscall_number(code, chunk, call);
        if (number == NONE || is_watched_syscall(number, code->options->boot)) {
            call->marks |= WATCHED;
            chunk->marks |= WATCHED;
        }
    }
}

// A function with a frame pointer that loads the stack pointer is only freeing an array.
static bool changes_stacks(const struct code *code, const struct chunk *chunk) {
    if (!chunk->switches || code->options->scope == SCOPE_HOOKS || why_untouchable(chunk->symbol))
        return false;
    EACH_INSTRUCTION (instruction, code, chunk)
        if (instruction->marks & SWITCHES &&
            image_frame_rule(&code->image, instruction->address).base != RULE_FRAME)
            return true;
    return false;
}

void choose_functions(struct code *code) {
    bool entries_only = code->options->scope == SCOPE_ENTRIES;
    code->is_glibc = code->tid_offset;
    VEC_EACH (chunk, code->chunks)
        code->is_glibc |= chunk->symbol && strcmp(chunk->symbol, "__libc_start_main") == 0;
    // In libc, the indirect functions are memcpy and its kin.
    if (entries_only && !code->is_glibc)
        name_resolved_functions(code);
    VEC_EACH (address, code->initialisers) {
        struct chunk *chunk = chunk_at(code, *address);
        if (chunk && code->options->boot)
            chunk->flags |= PLAN_CONSTRUCTOR;
    }
    VEC_EACH (chunk, code->chunks)
        choose(code, chunk);
    if (entries_only)
        probe_inner_functions(code);
    spread_trait(code, &code->edges, ALONG_EDGES, touched);
    choose_returns(code);
    VEC_EACH (chunk, code->chunks) {
        if (has_kind(chunk, SYSCALL))
            watch_system_calls(code, chunk);
        chunk->changes_stacks = changes_stacks(code, chunk);
        chunk->reports_returns |= chunk->changes_stacks;
    }
}
