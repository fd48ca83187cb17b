#include "view/export/export.h"

#include "view/json/values.h"

#include <inttypes.h>

const char *export_lacks_calls(const struct export *export) {
    const struct analysis *analysis = export->analysis;
    if (export->weight == METRIC_CALLS && analysis->profile->uncounted)
        return "it was sampled without probes, so it counts no calls; leave out --metric calls";
    if (analysis->tree.nodes.count < 2 && analysis->filter.hidden.count && !analysis->profile->live)
        return "the filters leave no function";
    if (analysis->tree.nodes.count < 2 && !export->history && !analysis->profile->live)
        return "it holds no function calls; record some with 'tare run', or export its meters as "
               "html, chrome or prometheus";
    return NULL;
}

notes_t export_notes(const struct analysis *analysis) {
    return notes_of(&(struct report){analysis, .marks = MARK_FEW_SAMPLES});
}

stacks_t export_stacks(struct export *export, enum stack_split split) {
    // A thread that ends is summed into another row, whose gain would then be wrong.
    if (export->history && split == STACKS_BY_THREAD)
        split = STACKS_BY_PROCESS;
    stacks_t stacks = stacks_of(export->analysis, split);
    if (export->history)
        keep_only_gains(export->history, export->analysis, &stacks);
    VEC_EACH (stack, stacks) {
        if (stack->deep_frame == NONE)
            continue;
        NOTE(&export->warnings,
             "functions over %d calls deep stand side by side under [deeper], with their "
             "own figures",
             STACK_DEPTH);
        break;
    }
    return stacks;
}

uint64_t export_weight(const struct export *export, const struct stack *stack) {
    return stack->cost.self[export->weight];
}

const char *export_name(const struct export *export, uint32_t frame) {
    return frame_name(export->analysis, frame, export->demangled);
}

char *export_thread_name(const struct profile *profile, uint32_t thread) {
    const struct thread *row = &profile->threads.items[thread];
    const char *type = row->type ? row->type : "thread";
    char *name = row->summed ? text_of("%s (%u summed)", type, row->summed)
                             : text_of("%s %" PRId64, type, row->id);
    if (profile->processes.count > 1)
        text_append(&name, ", pid %u", profile->processes.items[row->process].pid);
    return name;
}

void export_json_text(FILE *out, const char *raw) {
    json_print(json_text(raw ? raw : ""), out, JSON_ENCODE_ANY);
}
