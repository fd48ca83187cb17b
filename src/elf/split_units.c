// libdw joins the halves of a unit only through a plain .dwo file that the skeleton names. So each
// wanted half is written as such a file in memory, and libdw is given skeletons that name it. The
// formats are those of DWARF 5, section 7.3, and of GNU's extension to DWARF 4.
#include "elf/split_units.h"

#include "base/map.h"
#include "elf/parts.h"
#include "elf/zstd_sections.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct opened {
    int file;
    Elf *elf;
};

struct split_units {
    struct opened package;
    struct map package_rows; // by a unit's id
    int skeleton_file, half; // every skeleton names the second
    Dwarf *skeletons;
    struct map offsets; // of the skeletons, by id
    struct map offered; // by id, whether its half was found
};

enum { INFO, STRING_OFFSETS, INDEXED_PARTS = 7, STRINGS = INDEXED_PARTS, HALF_PARTS };

// With the numbers of their columns in a package's index, before and since DWARF 5.
static const struct {
    const char *name;
    uint32_t columns[2];
} half_parts[HALF_PARTS] = {{".debug_info.dwo", {1, 1}},     {".debug_str_offsets.dwo", {6, 6}},
                            {".debug_abbrev.dwo", {3, 3}},   {".debug_line.dwo", {4, 4}},
                            {".debug_loc.dwo", {5, 0}},      {".debug_loclists.dwo", {0, 5}},
                            {".debug_rnglists.dwo", {0, 8}}, {".debug_str.dwo", {0, 0}}};

static Dwarf_Attribute *either(Dwarf_Die *unit, unsigned name, unsigned older_name,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(unit, name, attribute) ? attribute : dwarf_attr(unit, older_name, attribute);
}

static const char *folder_of(Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return folder ? folder : ".";
}

char *split_file_of(Dwarf_Die *skeleton) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    return !name          ? NULL
           : *name == '/' ? text_of("%s", name)
                          : text_of("%s/%s", folder_of(skeleton), name);
}

static struct opened open_elf(const char *path) {
    int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    file = without_zstd(file);
    return (struct opened){file, file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL)};
}

static void close_elf(struct opened opened) {
    elf_end(opened.elf);
    if (opened.file >= 0)
        close(opened.file);
}

// 0 beyond the end.
static uint32_t word_at(struct part part, uint64_t index) {
    uint32_t word = 0;
    if (index < part.size / sizeof word)
        memcpy(&word, part.bytes + index * sizeof word, sizeof word);
    return word;
}

// An index is made of words: a header, a hash table of ids and rows, the columns' numbers, a table
// of offsets and one of sizes.
enum { VERSION, COLUMNS, ROWS, SLOTS, HEADER_WORDS };

static void read_index(struct split_units *units) {
    struct part index = part_of(units->package.elf, ".debug_cu_index");
    uint64_t slots = word_at(index, SLOTS);
    for (uint64_t slot = 0; slot < slots && slot < index.size; slot++) {
        uint64_t id = word_at(index, HEADER_WORDS + 2 * slot) |
                      (uint64_t)word_at(index, HEADER_WORDS + 2 * slot + 1) << 32;
        uint32_t row = word_at(index, HEADER_WORDS + 2 * slots + slot);
        if (row)
            *map_at(&units->package_rows, id, 0) = row - 1;
    }
}

static void narrow_to_row(struct part *parts, struct part index, uint32_t row) {
    uint64_t columns = word_at(index, COLUMNS),
             numbers = HEADER_WORDS + 3 * (uint64_t)word_at(index, SLOTS),
             offsets = numbers + columns * (1 + (uint64_t)row),
             sizes = offsets + columns * word_at(index, ROWS);
    for (size_t i = 0; i < INDEXED_PARTS; i++) {
        uint64_t column = 0, wanted = half_parts[i].columns[word_at(index, VERSION) >= 5];
        while (column < columns && column < index.size &&
               word_at(index, numbers + column) != wanted)
            column++;
        uint64_t offset = word_at(index, offsets + column), size = word_at(index, sizes + column);
        parts[i].size = wanted && column < columns && offset + size <= parts[i].size ? size : 0;
        parts[i].bytes = parts[i].size ? parts[i].bytes + offset : NULL;
    }
}

// A package's strings serve all its units, so only this one's are copied.
static void keep_own_strings(struct part *parts, bytes_t *offsets, bytes_t *strings) {
    enum { TABLE_HEADER_WORDS = 2 }; // since DWARF 5
    struct part table = parts[STRING_OFFSETS], all = parts[STRINGS];
    bool has_header = (uint16_t)word_at(parts[INFO], 1) >= 5;
    for (size_t i = 0; i < table.size / sizeof(uint32_t); i++) {
        uint32_t word = word_at(table, i);
        bool in_header = has_header && i < TABLE_HEADER_WORDS;
        bytes_put_number(offsets, in_header ? word : strings->count, sizeof word);
        bool whole = !in_header && word < all.size && memchr(all.bytes + word, 0, all.size - word);
        bytes_put_text(strings, whole ? (const char *)all.bytes + word : "");
    }
    parts[STRING_OFFSETS] = (struct part){table.name, offsets->items, offsets->count};
    parts[STRINGS] = (struct part){all.name, strings->items, strings->count};
}

// `row` is NONE where the file is no package.
static int extract_half(Elf *elf, uint32_t row) {
    struct part parts[HALF_PARTS];
    for (size_t i = 0; i < HALF_PARTS; i++)
        parts[i] = part_of(elf, half_parts[i].name);
    bytes_t offsets = {0}, strings = {0};
    if (row != NONE) {
        narrow_to_row(parts, part_of(elf, ".debug_cu_index"), row);
        keep_own_strings(parts, &offsets, &strings);
    }
    int file = parts[INFO].size ? file_of_parts(parts, HALF_PARTS) : -1;
    VEC_FREE(offsets);
    VEC_FREE(strings);
    return file;
}

static uint64_t number_in(Dwarf_Die *unit, unsigned name, unsigned older_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    // dwarf_formudata would check the offset against a section that it guesses from the name.
    if (either(unit, name, older_name, &attribute)) {
        attribute.code = DW_AT_const_value;
        attribute.form = attribute.form == DW_FORM_sec_offset ? DW_FORM_data4 : attribute.form;
        dwarf_formudata(&attribute, &number);
    }
    return number;
}

#define TWO_BYTES(name) (((name)&0x7f) | 0x80), ((name) >> 7) // in LEB128

static const uint8_t skeleton_layout[] = {
    // clang-format off
    1, DW_TAG_compile_unit, DW_CHILDREN_no,
    TWO_BYTES(DW_AT_GNU_dwo_name), DW_FORM_string,
    DW_AT_comp_dir, DW_FORM_string,
    TWO_BYTES(DW_AT_GNU_dwo_id), DW_FORM_data8,
    DW_AT_low_pc, DW_FORM_addr,
    DW_AT_stmt_list, DW_FORM_sec_offset,
    TWO_BYTES(DW_AT_GNU_addr_base), DW_FORM_sec_offset,
    TWO_BYTES(DW_AT_GNU_ranges_base), DW_FORM_sec_offset,
    0, 0, 0
    // clang-format on
};

// Returns the offset of its entry. DWARF 4's form serves for halves of either version.
static uint32_t put_skeleton(bytes_t *info, Dwarf_Die *unit, uint64_t id, const char *half) {
    size_t start = info->count;
    Dwarf_Addr low = 0;
    dwarf_lowpc(unit, &low);
    bytes_put_number(info, 0, 4); // the length
    bytes_put_number(info, 4, 2); // the version
    bytes_put_number(info, 0, 4); // where its layout is
    bytes_put_number(info, sizeof low, 1);
    uint32_t entry = (uint32_t)info->count;
    bytes_put_number(info, *skeleton_layout, 1);
    bytes_put_text(info, half);
    bytes_put_text(info, folder_of(unit));
    bytes_put_number(info, id, 8);
    bytes_put_number(info, low, sizeof low);
    bytes_put_number(info, number_in(unit, DW_AT_stmt_list, DW_AT_stmt_list), 4);
    bytes_put_number(info, number_in(unit, DW_AT_addr_base, DW_AT_GNU_addr_base), 4);
    bytes_put_number(info, number_in(unit, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base), 4);
    uint32_t length = (uint32_t)(info->count - start - sizeof length);
    memcpy(info->items + start, &length, sizeof length);
    return entry;
}

static void write_skeletons(struct split_units *units, Dwarf *dwarf) {
    char *half = text_of("/proc/self/fd/%d", units->half);
    bytes_t info = {0};
    Dwarf_Die unit;
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, NULL) == 0;)
        if (type == DW_UT_skeleton && !dwarf_cu_info(at, NULL, NULL, NULL, NULL, &id, NULL, NULL))
            *map_at(&units->offsets, id, 0) = put_skeleton(&info, &unit, id, half);
    Elf *elf = dwarf_getelf(dwarf);
    const struct part parts[] = {{".debug_info", info.items, info.count},
                                 {".debug_abbrev", skeleton_layout, sizeof skeleton_layout},
                                 part_of(elf, ".debug_addr"),
                                 part_of(elf, ".debug_ranges"),
                                 part_of(elf, ".debug_line"),
                                 part_of(elf, ".debug_line_str"),
                                 part_of(elf, ".debug_str")};
    units->skeleton_file = file_of_parts(parts, COUNT_OF(parts));
    units->skeletons = dwarf_begin(units->skeleton_file, DWARF_C_READ);
    VEC_FREE(info);
    free(half);
}

// A package lies beside the module, or else beside its separate debug file.
static struct opened open_package(Dwfl_Module *module) {
    const char *paths[2] = {0};
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &paths[0], &paths[1]);
    struct opened package = {-1, NULL};
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i] && package.file < 0; i++) {
        char *path = text_of("%s.dwp", paths[i]);
        package = open_elf(path);
        free(path);
    }
    return package;
}

static void **place_in(Dwfl_Module *module) {
    void **place;
    dwfl_module_info(module, &place, NULL, NULL, NULL, NULL, NULL, NULL);
    return place;
}

static struct split_units *units_of(Dwfl_Module *module) {
    void **place = place_in(module);
    if (!*place) {
        struct split_units *units = *place = zeroed(1, sizeof *units);
        units->package = open_package(module);
        units->skeleton_file = units->half = -1;
        read_index(units);
    }
    return *place;
}

static int find_half(const struct split_units *units, Dwarf_Die *skeleton, uint64_t id) {
    uint32_t row = map_get(&units->package_rows, id, 0);
    if (row != NONE)
        return extract_half(units->package.elf, row);
    char *path = split_file_of(skeleton);
    struct opened own = open_elf(path);
    int half = own.elf ? extract_half(own.elf, NONE) : -1;
    close_elf(own);
    free(path);
    return half;
}

// Puts the file where the skeletons say that it is.
static bool offer_half(struct split_units *units, Dwarf_Die *skeleton, int half) {
    if (half < 0)
        return false;
    if (units->half < 0) {
        units->half = half;
        write_skeletons(units, dwarf_cu_getdwarf(skeleton->cu));
        return true;
    }
    bool moved = dup3(half, units->half, O_CLOEXEC) >= 0;
    close(half);
    return moved;
}

bool split_unit_find(Dwfl_Module *module, Dwarf_Die *skeleton, Dwarf_Die *contents) {
    struct split_units *units = units_of(module);
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    uint32_t *offered = map_at(&units->offered, id, 0);
    if (*offered == NONE)
        *offered = offer_half(units, skeleton, find_half(units, skeleton, id));
    Dwarf_Die own;
    return *offered && dwarf_offdie(units->skeletons, map_get(&units->offsets, id, 0), &own) &&
           dwarf_cu_info(own.cu, NULL, NULL, NULL, contents, NULL, NULL, NULL) == 0 &&
           contents->addr;
}

void split_units_close(Dwfl_Module *module) {
    struct split_units *units = module ? *place_in(module) : NULL;
    if (!units)
        return;
    dwarf_end(units->skeletons);
    close_elf(units->package);
    close_elf((struct opened){units->skeleton_file, NULL});
    close_elf((struct opened){units->half, NULL});
    map_free(&units->package_rows);
    map_free(&units->offsets);
    map_free(&units->offered);
    free(units);
}
