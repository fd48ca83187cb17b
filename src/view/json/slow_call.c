#include "view/json/slow_call.h"

#include "base/arithmetic.h"
#include "names/names.h"
#include "profile/call_trees.h"
#include "view/escape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// What JSON has no number for is written as text.
static json_t *argument_json(const struct call_argument *argument) {
    char text[32];
    double real;
    memcpy(&real, &argument->value, sizeof real);
    switch (argument->kind) {
    case ARGUMENT_STRING:
        return json_text(argument->text);
    case ARGUMENT_SIGNED:
        return json_integer((int64_t)argument->value);
    case ARGUMENT_UNSIGNED:
        if (argument->value <= INT64_MAX)
            return json_integer((int64_t)argument->value);
        snprintf(text, sizeof text, "%" PRIu64, argument->value);
        break;
    case ARGUMENT_REAL:
        if (isfinite(real))
            return json_real(real);
        snprintf(text, sizeof text, "%g", real);
        break;
    default:
        snprintf(text, sizeof text, "0x%" PRIx64, argument->value);
    }
    return json_string(text);
}

static void set_arguments(json_t *row, const struct call_detail *detail) {
    json_t *arguments = json_object();
    VEC_EACH (argument, detail->arguments) {
        char *name = text_valid(argument->name);
        json_object_set_new(arguments, name, argument_json(argument));
        free(name);
    }
    json_object_set_new(row, "arguments", arguments);
}

static void set_states(json_t *row, const struct call_detail *detail) {
    uint64_t ns[OS_STATES] = {0};
    VEC_EACH (state, detail->states)
        ns[state->state] += state->ns;
    json_t *states = json_object();
    for (size_t state = 0; state < OS_STATES; state++)
        json_set_number(states, os_state_names[state], ns[state]);
    json_object_set_new(row, "os_ns", states);
}

static uint64_t whole(double number) {
    return number < (double)INT64_MAX ? (uint64_t)number : INT64_MAX;
}

static size_t add_tree(json_t *row, const struct analysis *analysis, const struct slow_call *call) {
    const struct profile *profile = analysis->profile;
    struct call_tree tree = call_tree_of(analysis, call);
    VEC_EACH (each, tree.rows) {
        uint32_t function = analysis->tree.nodes.items[each->node].function;
        json_t *node = json_add_row(row, "tree");
        json_set_number(node, "id", (uint64_t)(each - tree.rows.items));
        json_object_set_new(node, "parent",
                            each->parent == NONE ? json_null() : json_integer(each->parent));
        json_set_text(node, "name", analysis_name(analysis, function, true));
        json_set_text(node, "symbol", analysis_name(analysis, function, false));
        if (function != NONE)
            json_set_text(node, "module",
                          module_name(profile, profile->functions.items[function].module));
        json_set_number(node, "calls", whole(each->own.calls));
        json_set_number(node, "self_ns", whole(each->own.self_ns));
        json_set_number(node, "total_ns", whole(each->own.total_ns));
        if (!tree.typical_count)
            continue;
        json_object_set_new(node, "typical_calls", json_real(each->typical.calls));
        json_set_number(node, "typical_total_ns", whole(each->typical.total_ns));
    }
    size_t rows = tree.rows.count;
    VEC_FREE(tree.rows);
    return rows;
}

void json_set_call_detail(json_t *row, const struct analysis *analysis,
                          const struct slow_call *call, size_t *rows_left) {
    const struct profile *profile = analysis->profile;
    const struct call_detail *detail = call_detail_of(profile, call);
    if (!call->detail)
        return;
    json_set_number(row, "unix_ns", detail->unix_ns);
    if (call->thread != NONE)
        json_set_number(row, "pid",
                        profile->processes.items[profile->threads.items[call->thread].process].pid);
    set_states(row, detail);
    if (detail->arguments.count)
        set_arguments(row, detail);
    if (*rows_left)
        *rows_left = excess(*rows_left, add_tree(row, analysis, call));
}
