#include "profile/debug_names.h"

#include "elf/debug_files.h"
#include "elf/debuginfod.h"
#include "names/aliases.h"
#include "names/names.h"

#include <string.h>
#include <sys/stat.h>

static const Dwfl_Callbacks local_search = {.find_debuginfo = find_local_debug_file};

static bool has_build_id(Dwfl_Module *file, const char *wanted) {
    GElf_Addr bias;
    char *build_id = build_id_of(dwfl_module_getelf(file, &bias));
    bool same = build_id && strcasecmp(build_id, wanted) == 0;
    free(build_id);
    return same;
}

static void name_function(struct profile *profile, struct function *function, const char *symbol,
                          Dwfl_Module *file) {
    function->symbol = profile_text(profile, symbol);
    Dwfl_Line *row = dwfl_module_getsrc(file, function->address);
    int line = 0;
    if (row && !function->file) {
        function->file = profile_text(profile, dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL));
        function->line = (uint32_t)line;
    }
}

static void add_alias(struct profile *profile, struct function *function, const char *symbol) {
    enum { MOST_BYTES = 1 << 16 }; // thousands of empty functions may have been folded
    const char *known = function->aliases;
    if (is_variant_of(symbol, function->symbol) || (known && strlen(known) > MOST_BYTES))
        return;
    char *aliases = known ? text_of("%s\n%s", known, symbol) : text_of("%s", symbol);
    function->aliases = profile_text(profile, aliases);
    free(aliases);
}

// Returns whether it named any.
static bool name_functions(struct profile *profile, uint32_t module, Dwfl_Module *file,
                           const struct map *unnamed) {
    bool named = false;
    for (int i = 1, count = dwfl_module_getsymtab(file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(file, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        uint32_t index = map_get(unnamed, module, address);
        if (index == NONE)
            continue;
        struct function *function = &profile->functions.items[index];
        if (!function->symbol)
            name_function(profile, function, name, file);
        else if (is_own_name(name, symbol.st_info))
            add_alias(profile, function, name);
        named = true;
    }
    return named;
}

// Without a build id, a file that is older than the recording may still have replaced the one that
// was running. If it has symbols of its own it must have, or the recorder would have used them.
static bool is_unchanged(const struct profile *profile, Dwfl_Module *file,
                         const struct stat *status) {
    const char *debug_file = NULL;
    if ((uint64_t)status->st_ctime >= profile->started_unix_ns / 1000000000)
        return false;
    dwfl_module_getsymtab(file);
    dwfl_module_info(file, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
    return debug_file;
}

// Uses the file at `path` only if it is the one that was recorded, or its debug file.
static bool name_from(struct profile *profile, uint32_t module, const char *path,
                      const struct map *unnamed) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const char *build_id = profile->modules.items[module].build_id;
    Dwfl *session = dwfl_begin(&local_search);
    Dwfl_Module *file = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    bool same = file && (build_id && *build_id ? has_build_id(file, build_id)
                                               : is_unchanged(profile, file, &status));
    bool named = same && name_functions(profile, module, file, unnamed);
    dwfl_end(session);
    return named;
}

static void name_module(struct profile *profile, uint32_t module, const struct map *unnamed) {
    const char *build_id = profile->modules.items[module].build_id;
    if (name_from(profile, module, profile->modules.items[module].path, unnamed) ||
        !is_build_id(build_id))
        return;
    char *path = debug_file_for(build_id);
    if (!path && !debuginfod_fetch(build_id))
        profile_note(profile, DEBUGINFOD_SLOW, module_name(profile, module), build_id);
    if (!path)
        path = debuginfod_cached(build_id);
    name_from(profile, module, path, unnamed);
    free(path);
}

// Where an earlier search for this function is kept, or NULL. Without a build id, whether a file is
// the recorded one depends on the profile.
static uint32_t *search_slot(struct debug_names *known, const struct profile *profile,
                             const struct function *function) {
    const struct module *module = &profile->modules.items[function->module];
    if (!module->build_id || !*module->build_id || !module->path)
        return NULL;
    return map_at(&known->index, text_hash(module->build_id) ^ text_hash(module->path),
                  function->address);
}

static void copy_names(struct profile *profile, struct function *to, const struct function *from) {
    to->symbol = profile_text(profile, from->symbol);
    to->aliases = profile_text(profile, from->aliases);
    if (!to->file) {
        to->file = profile_text(profile, from->file);
        to->line = from->line;
    }
}

static bool recall(struct debug_names *known, struct profile *profile, struct function *function) {
    const uint32_t *slot = search_slot(known, profile, function);
    if (!slot || *slot >= known->found.functions.count)
        return false;
    copy_names(profile, function, &known->found.functions.items[*slot]);
    return true;
}

static void remember(struct debug_names *known, const struct profile *profile,
                     const struct function *function) {
    uint32_t *slot = search_slot(known, profile, function);
    if (slot)
        copy_names(&known->found, ROW_AT(slot, known->found.functions, (struct function){0}),
                   function);
}

void name_from_debug_files(struct profile *profile, struct debug_names *known) {
    struct map unnamed = {0};
    VEC(uint32_t) sought = {0};
    bool *wanted = zeroed(profile->modules.count, sizeof *wanted);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        struct function *function = &profile->functions.items[i];
        if (!function->symbol && !recall(known, profile, function)) {
            *map_at(&unnamed, function->module, function->address) = i;
            VEC_PUSH(sought, i);
            wanted[function->module] = true;
        }
    }
    for (uint32_t module = 0; module < profile->modules.count; module++)
        if (wanted[module])
            name_module(profile, module, &unnamed);
    VEC_EACH (function, sought)
        remember(known, profile, &profile->functions.items[*function]);
    free(wanted);
    VEC_FREE(sought);
    map_free(&unnamed);
}
