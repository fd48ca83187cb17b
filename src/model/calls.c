#include "base/compare.h"
#include "model/codec.h"

static void code_part(struct codec *codec, struct call_part *part) {
    code_index(codec, &part->node, codec->profile->nodes.count);
    code_u64(codec, &part->calls);
    code_u64(codec, &part->self_ns);
}

static void code_state(struct codec *codec, struct call_state *state) {
    code_index(codec, &state->state, OS_STATES);
    code_u64(codec, &state->ns);
}

static void code_argument(struct codec *codec, struct call_argument *argument) {
    code_text(codec, &argument->name);
    code_text(codec, &argument->text);
    code_index(codec, &argument->kind, ARGUMENT_KINDS);
    code_u64(codec, &argument->value);
    code_require(codec, argument->name && (argument->text || argument->kind != ARGUMENT_STRING),
                 "a text is missing");
}

static void code_detail(struct codec *codec, struct call_detail *detail) {
    code_u64(codec, &detail->unix_ns);
    CODE_LIST(codec, detail->parts, code_part);
    CODE_LIST(codec, detail->states, code_state);
    CODE_LIST(codec, detail->arguments, code_argument);
}

static void code_traced_call(struct codec *codec, struct traced_call *call) {
    code_index(codec, &call->node, codec->profile->nodes.count);
    code_index(codec, &call->thread, codec->profile->threads.count);
    code_u64(codec, &call->start_ns);
    code_u64(codec, &call->ns);
    code_u32(codec, &call->tid);
    code_bool(codec, &call->unfinished);
}

void code_call_sections(struct codec *codec) {
    struct calls *calls = &codec->profile->calls;
    CODE_SECTION(codec, "call details", calls->details, code_detail);
    if (!codec->reading && !calls->trace.count)
        return;
    size_t section = section_begin(codec, "trace");
    code_u64(codec, &calls->dropped);
    CODE_LIST(codec, calls->trace, code_traced_call);
    record_end(codec, section);
}

static int slowest_first(const void *left, const void *right) {
    const struct slow_call *a = left, *b = right;
    return COMPARE_KEYS((b->ns, a->start_ns), (a->ns, b->start_ns));
}

void slowest_trim(struct profile *profile, size_t most) {
    struct calls old = {.details = profile->calls.details};
    profile->calls.details = (struct calls){0}.details;
    VEC_SORT(profile->slowest, slowest_first);
    size_t seen[2] = {0}, kept = 0;
    VEC_EACH (call, profile->slowest) {
        if (seen[call->unfinished]++ >= most)
            continue;
        if (call->detail) {
            struct call_detail *detail = &old.details.items[call->detail - 1];
            call->detail = (uint32_t)VEC_PUSH(profile->calls.details, *detail) + 1;
            *detail = (struct call_detail){0};
        }
        profile->slowest.items[kept++] = *call;
    }
    profile->slowest.count = kept;
    calls_free(&old);
}

void calls_free(struct calls *calls) {
    VEC_EACH (detail, calls->details) {
        VEC_FREE(detail->parts);
        VEC_FREE(detail->unplaced);
        VEC_FREE(detail->states);
        VEC_FREE(detail->arguments);
    }
    VEC_FREE(calls->details);
    VEC_FREE(calls->trace);
    calls->dropped = 0;
}
