// Finds an input's functions in the sum: by address within one build, and by name across builds.
#include "names/names.h"
#include "profile/compare/identity.h"
#include "profile/compare/merge.h"

#include <string.h>

static const uint32_t SEVERAL = NONE - 1;

uint32_t *merge_modules(struct merger *merger, const struct profile *input) {
    struct profile *sum = &merger->sum;
    uint32_t *rows = zeroed(input->modules.count, sizeof *rows);
    for (size_t i = 0; i < input->modules.count; i++) {
        struct module module = input->modules.items[i];
        uint32_t *row = map_at(&merger->modules, build_key(&module), 0);
        module.path = profile_text(sum, module.path);
        module.name = profile_text(sum, module.name);
        module.build_id = profile_text(sum, module.build_id);
        if (*row == NONE)
            *row = (uint32_t)VEC_PUSH(sum->modules, module);
        rows[i] = *row;
    }
    return rows;
}

static bool has_other_build(const struct profile *sum, uint32_t module) {
    for (uint32_t other = 0; other < sum->modules.count; other++)
        if (other != module && !strcmp(module_name(sum, other), module_name(sum, module)))
            return true;
    return false;
}

// The key of its name, and with `exact` that of its symbol too.
static uint32_t *name_slot(struct map *names, const struct profile *profile,
                           const struct function *function, bool exact) {
    const char *module = profile->modules.items[function->module].path;
    return map_at(names, name_key(module, function->file, function->symbol),
                  exact ? text_hash(function->symbol) : 0);
}

static void index_names(struct map *names, const struct profile *profile) {
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        for (int exact = 0; exact < 2 && profile->functions.items[i].symbol; exact++) {
            uint32_t *slot = name_slot(names, profile, &profile->functions.items[i], exact);
            *slot = *slot == NONE ? i : SEVERAL;
        }
    }
}

struct namesakes {
    struct map in_sum, in_input;
    bool indexed;
};

// The one function of another build that has this one's name, or NONE.
static uint32_t find_namesake(struct merger *merger, struct namesakes *namesakes,
                              const struct profile *input, const struct function *function,
                              uint32_t module) {
    if (!namesakes->indexed) {
        index_names(&namesakes->in_sum, &merger->sum);
        index_names(&namesakes->in_input, input);
        namesakes->indexed = true;
    }
    bool ambiguous = !function->symbol;
    for (int exact = 1; exact >= 0 && function->symbol; exact--) {
        uint32_t row = *name_slot(&namesakes->in_sum, input, function, exact);
        bool unique =
            row != SEVERAL && *name_slot(&namesakes->in_input, input, function, exact) != SEVERAL;
        if (row != NONE && unique && merger->sum.functions.items[row].module != module)
            return row;
        ambiguous |= row != NONE && !unique;
    }
    merger->left_apart |= ambiguous;
    if (ambiguous)
        profile_note(
            &merger->sum,
            "The inputs hold different builds of %s. Its unnamed functions, and those with "
            "ambiguous names, stay apart.",
            module_name(&merger->sum, module));
    return NONE;
}

static uint32_t adopt(struct profile *sum, struct function function, uint32_t module) {
    function.symbol = profile_text(sum, function.symbol);
    function.file = profile_text(sum, function.file);
    function.skipped = profile_text(sum, function.skipped);
    function.aliases = profile_text(sum, function.aliases);
    function.module = module;
    return (uint32_t)VEC_PUSH(sum->functions, function);
}

uint32_t *merge_functions(struct merger *merger, const struct profile *input,
                          const uint32_t *modules) {
    bool *rebuilt = zeroed(input->modules.count, sizeof *rebuilt);
    for (size_t i = 0; i < input->modules.count; i++)
        rebuilt[i] = has_other_build(&merger->sum, modules[i]);

    struct namesakes namesakes = {0};
    uint32_t *rows = zeroed(input->functions.count, sizeof *rows);
    for (size_t i = 0; i < input->functions.count; i++) {
        const struct function *function = &input->functions.items[i];
        uint32_t module = modules[function->module];
        uint32_t *row = map_at(&merger->addresses, module, function->address);
        if (*row == NONE && rebuilt[function->module])
            *row = find_namesake(merger, &namesakes, input, function, module);
        if (*row == NONE)
            *row = adopt(&merger->sum, *function, module);
        merger->sum.functions.items[*row].flags |= function->flags;
        rows[i] = *row;
    }
    map_free(&namesakes.in_sum);
    map_free(&namesakes.in_input);
    free(rebuilt);
    return rows;
}
