#include "profile/source/inlined_calls.h"

#include "names/names.h"
#include "profile/groups.h"
#include "profile/source/recorded_image.h"

#include <dwarf.h>
#include <string.h>

enum { DEEPEST_SCOPE = 64 };

struct finder {
    struct image image;
    struct unit unit;
    Dwarf_Die function; // the last one found, which the next address is likely to be in too
    bool has_function;
};

// The outermost entry below `parent` that has the tag and holds the address.
static bool find_scope(Dwarf_Die *parent, int wanted, Dwarf_Addr address, Dwarf_Die *found,
                       int depth) {
    Dwarf_Die child;
    for (int status = dwarf_child(parent, &child); !status && depth < DEEPEST_SCOPE;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == wanted && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        bool may_hold =
            tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block;
        if (may_hold && find_scope(&child, wanted, address, found, depth + 1))
            return true;
    }
    return false;
}

static bool find_function(struct finder *finder, uint64_t address) {
    if (finder->has_function && dwarf_haspc(&finder->function, address - finder->unit.bias) > 0)
        return true;
    Dwarf_Die contents;
    uint32_t in_image = image_address(&finder->image, address);
    return finder->has_function = in_image != NONE &&
                                  find_unit(&finder->image, in_image, &finder->unit) &&
                                  unit_contents(&finder->unit, &contents) &&
                                  find_scope(&contents, DW_TAG_subprogram,
                                             address - finder->unit.bias, &finder->function, 0);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

// 0 unless the outermost inlined call at the address is written in that file.
static uint32_t calling_line(struct finder *finder, uint64_t address, const char *file) {
    Dwarf_Die call;
    Dwarf_Files *files;
    if (!find_function(finder, address) ||
        !find_scope(&finder->function, DW_TAG_inlined_subroutine, address - finder->unit.bias,
                    &call, 0) ||
        dwarf_getsrcfiles(finder->unit.outline, &files, NULL) != 0)
        return 0;
    const char *written_in = dwarf_filesrc(files, number_of(&call, DW_AT_call_file), NULL, NULL);
    bool same = written_in && !strcmp(file_name(written_in), file_name(file));
    return same ? (uint32_t)number_of(&call, DW_AT_call_line) : 0;
}

static void add_module(inlined_calls_t *calls, const struct analysis *analysis, uint32_t module,
                       const bool *matching) {
    const struct profile *profile = analysis->profile;
    struct finder finder = {0};
    struct map lines = {0}; // by location
    struct error ignored;
    bool opened = false;
    VEC_EACH (row, profile->sample_rows) {
        const struct location *at = &profile->locations.items[row->location];
        const struct function *function = &profile->functions.items[at->function];
        if (function->module != module || !at->inlined || !function->file ||
            !matching[at->function] || !sample_row_is_shown(analysis, row))
            continue;
        if (!opened && !(opened = recorded_image_open(&finder.image, profile, module, &ignored)))
            break;
        uint32_t *line = map_at(&lines, row->location, 0);
        if (*line == NONE)
            *line = calling_line(&finder, at->address, function->file);
        if (*line)
            VEC_PUSH(*calls, (struct inlined_call){at->function, *line, row->samples, row->cpu_ns});
    }
    map_free(&lines);
    image_close(&finder.image);
}

inlined_calls_t inlined_calls_of(const struct analysis *analysis, const char *pattern) {
    inlined_calls_t calls = {0};
    bool *matching = functions_matching(analysis->profile, (struct patterns){&pattern, 1});
    for (uint32_t module = 0; module < analysis->profile->modules.count; module++)
        add_module(&calls, analysis, module, matching);
    free(matching);
    return calls;
}
