#include "profile/debug_names.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const Dwfl_Callbacks standard_search = {.find_debuginfo = dwfl_standard_find_debuginfo};

static bool has_build_id(Dwfl_Module *file, const char *wanted) {
    const unsigned char *bits;
    GElf_Addr address;
    int length = dwfl_module_build_id(file, &bits, &address);
    bool same = length > 0 && strlen(wanted) == 2 * (size_t)length;
    for (int i = 0; same && i < length; i++, wanted += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bits[i]);
        same = strncasecmp(digits, wanted, 2) == 0;
    }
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

static void name_functions(struct profile *profile, uint32_t module, Dwfl_Module *file,
                           const struct map *unnamed) {
    for (int i = 1, count = dwfl_module_getsymtab(file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(file, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        uint32_t function = map_get(unnamed, module, address);
        if (function != NONE && !profile->functions.items[function].symbol)
            name_function(profile, &profile->functions.items[function], name, file);
    }
}

// False unless the file at `path` is the one that was recorded, or its debug file.
static bool name_from(struct profile *profile, uint32_t module, const char *path,
                      const struct map *unnamed) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const char *build_id = profile->modules.items[module].build_id;
    bool unchanged = (uint64_t)status.st_ctime < profile->started_unix_ns / 1000000000;
    Dwfl *session = dwfl_begin(&standard_search);
    Dwfl_Module *file = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    bool same = file && (build_id && *build_id ? has_build_id(file, build_id) : unchanged);
    if (same)
        name_functions(profile, module, file, unnamed);
    dwfl_end(session);
    return same;
}

static void name_module(struct profile *profile, uint32_t module, const struct map *unnamed) {
    const char *id = profile->modules.items[module].build_id;
    if (name_from(profile, module, profile->modules.items[module].path, unnamed) || !id ||
        strlen(id) <= 2 || strchr(id, '/'))
        return;
    char *path = text_of("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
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
