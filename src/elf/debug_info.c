#include "elf/debug_info.h"

#include "elf/parts.h"
#include "elf/split_units.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

bool next_unit(const struct image *image, struct unit *unit) {
    unit->module = image->module;
    return (unit->outline = dwfl_module_nextcu(image->module, unit->outline, &unit->bias));
}

bool unit_contents(const struct unit *unit, Dwarf_Die *contents) {
    uint8_t type = 0;
    if (dwarf_cu_info(unit->outline->cu, NULL, &type, NULL, contents, NULL, NULL, NULL) != 0)
        return false;
    if (type != DW_UT_skeleton)
        *contents = *unit->outline;
    return contents->addr || split_unit_find(unit->module, unit->outline, contents);
}

// Code that the linker dropped keeps its range, moved to the lowest addresses.
bool next_unit_span(const struct image *image, const struct unit *unit, struct span_cursor *cursor,
                    struct plan_span *span) {
    Dwarf_Addr start, end;
    while ((cursor->position =
                dwarf_ranges(unit->outline, cursor->position, &cursor->base, &start, &end)) > 0) {
        *span =
            (struct plan_span){image_address(image, start + unit->bias), (uint32_t)(end - start)};
        if (start > 1 && end > start && image_is_code(image, span->address))
            return true;
    }
    return false;
}

struct source_line unit_line_at(const struct image *image, const struct unit *unit,
                                uint32_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(unit->outline, image->base + address - unit->bias);
    int number = 0;
    dwarf_lineno(row, &number);
    return (struct source_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)number};
}

// dwarf_decl_file knows neither split units nor that DWARF 5 counts files from 0.
struct source_line declared_at(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Die unit, outline;
    Dwarf_Files *files;
    uint8_t type;
    int line = 0;
    dwarf_decl_line(function, &line);
    bool known =
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) == 0 &&
        dwarf_cu_info(attribute.cu, &version, &type, &unit, &outline, NULL, NULL, NULL) == 0 &&
        (index || version >= 5) &&
        dwarf_getsrcfiles(type == DW_UT_split_compile ? &outline : &unit, &files, NULL) == 0;
    return (struct source_line){known ? dwarf_filesrc(files, index, NULL, NULL) : NULL,
                                (uint32_t)line};
}

static char *remark_on_split_files(const struct image *image) {
    struct unit unit = {0};
    Dwarf_Die contents;
    do {
        if (!next_unit(image, &unit))
            return NULL;
    } while (unit_contents(&unit, &contents));
    char *path = split_file_of(unit.outline), *package = text_of("%s.dwp", image->path);
    char *remark =
        !path ? NULL
              : text_of("Inlined calls in %s are not all known: its split debug file %s %s.",
                        basename(image->path), basename(path),
                        access(path, F_OK) == 0      ? "is of another build, or damaged"
                        : access(package, F_OK) == 0 ? "is missing, and is not in the .dwp package"
                                                     : "is missing");
    free(package);
    free(path);
    return remark;
}

// A distribution's programs all name a debug file that is not installed, which is no fault.
static char *remark_on_absence(const struct image *image, const char *cause) {
    const char *name = basename(image->path);
    if (image_section(image, ".debug_info") || image_section(image, ".zdebug_info"))
        return text_of("%s has no source lines: its debug information cannot be read (%s).", name,
                       cause);
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
    if (!link || strcmp(link, name) == 0)
        return NULL;
    char *beside = text_of("%.*s%s", (int)(name - image->path), image->path, link);
    const char *used = NULL;
    dwfl_module_info(image->module, NULL, NULL, NULL, NULL, NULL, NULL, &used);
    bool refused = !used && access(beside, R_OK) == 0;
    free(beside);
    return refused ? text_of("%s has no source lines: its debug file %s is of another build.", name,
                             link)
                   : NULL;
}

char *debug_info_remark(const struct image *image) {
    Dwarf_Addr bias;
    if (!image->debug_files)
        return NULL;
    Dwarf *dwarf = dwfl_module_getdwarf(image->module, &bias);
    if (!dwarf)
        return remark_on_absence(image, dwfl_errmsg(-1));
    const char *shared;
    const void *build_id;
    if (dwelf_dwarf_gnu_debugaltlink(dwarf, &shared, &build_id) > 0 && !dwarf_getalt(dwarf))
        return text_of(
            "Some source names in %s are not known: its shared debug file %s is missing.",
            basename(image->path), shared);
    if (part_of(dwarf_getelf(dwarf), ".debug_sup").size && !dwarf_getalt(dwarf))
        return text_of("Some source names in %s are not known: elfutils does not read the shared "
                       "debug files that 'dwz -5' writes.",
                       basename(image->path));
    return remark_on_split_files(image);
}

bool debug_info_is_lacking(const struct image *image) {
    char *remark = debug_info_remark(image);
    bool lacking = remark;
    free(remark);
    return lacking;
}
