// Optimised code says which register holds a parameter at its entry. Other code names only the
// place to which it will be saved, and then the calling convention tells.
#include "record/calls/parameters.h"

#include "elf/debug_info.h"
#include "protocol/calls.h"
#include "record/calls/convention.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool type_of(Dwarf_Die *owner, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word encoding_of(Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    dwarf_formudata(dwarf_attr_integrate(type, DW_AT_encoding, &attribute), &encoding);
    return encoding;
}

// Bytes that are plainly signed or unsigned are seldom text.
static bool points_to_text(Dwarf_Die *pointer) {
    Dwarf_Die target;
    const char *name = type_of(pointer, &target) ? dwarf_diename(&target) : NULL;
    return name && dwarf_bytesize(&target) == 1 &&
           (strcmp(name, "char") == 0 || strcmp(name, "char8_t") == 0);
}

// False unless a value of the type fits in one register.
static bool classify(Dwarf_Die type, struct parameter *parameter) {
    Dwarf_Die base;
    int tag = dwarf_tag(&type), size = dwarf_bytesize(&type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        bool is_text = tag == DW_TAG_pointer_type && points_to_text(&type);
        parameter->kind = is_text ? ARGUMENT_STRING : ARGUMENT_POINTER;
        parameter->size = sizeof(uint64_t);
        return true;
    }
    if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || size < 1 ||
        size > (int)sizeof(uint64_t))
        return false;
    Dwarf_Word encoding =
        encoding_of(tag == DW_TAG_enumeration_type && type_of(&type, &base) ? &base : &type);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    parameter->kind = encoding == DW_ATE_float ? ARGUMENT_REAL
                      : is_signed              ? ARGUMENT_SIGNED
                                               : ARGUMENT_UNSIGNED;
    parameter->size = (uint32_t)size;
    return encoding != DW_ATE_complex_float &&
           (encoding != DW_ATE_float || size >= (int)sizeof(float));
}

// What the parameters so far have used up.
struct convention {
    bool holds;
    uint32_t used[ON_STACK + 1];
};

static struct convention convention_of(Dwarf_Die *unit, Dwarf_Die *function, const char *symbol) {
    enum { LANGUAGE_C17 = 0x2c, LANGUAGE_CPP17 = 0x2a, LANGUAGE_CPP20 = 0x2b };
    int language = dwarf_srclang(unit);
    bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                language == DW_LANG_C11 || language == LANGUAGE_C17;
    bool is_cpp = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
                  language == DW_LANG_C_plus_plus_14 || language == LANGUAGE_CPP17 ||
                  language == LANGUAGE_CPP20;
    // A compiler's clone of a function has a dot in its name, and parameters of its own.
    struct convention convention = {.holds = (is_c || is_cpp) && symbol && !strchr(symbol, '.') &&
                                             !dwarf_hasattr(function, DW_AT_calling_convention)};
    Dwarf_Die result;
    struct parameter simple;
    if (!type_of(function, &result) || classify(result, &simple))
        return convention;
    // C++ returns even a small object through a pointer if it has a destructor.
    int tag = dwarf_tag(&result);
    bool is_large = dwarf_bytesize(&result) > LARGEST_REGISTER_RESULT;
    convention.used[IN_INTEGER_REGISTER] = is_large;
    convention.holds &=
        (is_c || is_large) &&
        (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type);
    return convention;
}

static bool place_by_convention(struct convention *convention, struct parameter *parameter) {
    bool is_real = parameter->kind == ARGUMENT_REAL;
    parameter->place = is_real ? IN_REAL_REGISTER : IN_INTEGER_REGISTER;
    if (convention->used[parameter->place] == (is_real ? REAL_ARGUMENTS : INTEGER_ARGUMENTS))
        parameter->place = ON_STACK;
    parameter->index = convention->used[parameter->place]++;
    return convention->holds;
}

static bool place_by_register(const Dwarf_Op *location, struct parameter *parameter) {
    bool is_register = location->atom >= DW_OP_reg0 && location->atom <= DW_OP_reg31;
    bool is_real = parameter->kind == ARGUMENT_REAL;
    int index = !is_register ? -1
                             : (is_real ? real_argument_in : integer_argument_in)(
                                   (unsigned)(location->atom - DW_OP_reg0));
    if (index < 0)
        return false;
    parameter->place = is_real ? IN_REAL_REGISTER : IN_INTEGER_REGISTER;
    parameter->index = (uint32_t)index;
    return true;
}

struct search {
    struct profile *profile;
    const char *symbol;
    Dwarf_Die unit;
    Dwarf_Addr entry;
    struct parameters parameters;
};

static void add_parameter(struct search *search, struct convention *convention, Dwarf_Die *die) {
    struct parameter parameter = {0};
    Dwarf_Die type;
    if (!type_of(die, &type) || !classify(type, &parameter)) {
        convention->holds = false;
        return;
    }
    Dwarf_Attribute attribute;
    Dwarf_Op *location;
    size_t length;
    bool conventional = place_by_convention(convention, &parameter);
    if (dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute), search->entry,
                               &location, &length, 1) != 1 ||
        length != 1 || !dwarf_diename(die))
        return;
    parameter.name = profile_text(search->profile, dwarf_diename(die));
    if (place_by_register(location, &parameter) || (conventional && location->atom == DW_OP_fbreg))
        VEC_PUSH(search->parameters.found, parameter);
}

static int consider_function(Dwarf_Die *function, void *argument) {
    struct search *search = argument;
    if (dwarf_haspc(function, search->entry) != 1)
        return DWARF_CB_OK;
    struct convention convention = convention_of(&search->unit, function, search->symbol);
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            add_parameter(search, &convention, &child);
        convention.holds &= dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack;
    }
    search->parameters.described = true;
    return DWARF_CB_ABORT;
}

static void search_image(struct search *search, const struct image *image, uint64_t address) {
    for (struct unit unit = {0}; !search->parameters.described && next_unit(image, &unit);) {
        search->entry = address - unit.bias;
        if (dwarf_haspc(unit.outline, search->entry) == 1 && unit_contents(&unit, &search->unit))
            dwarf_getfuncs(&search->unit, consider_function, search, 0);
    }
}

static bool is_same_build(const struct image *image, const struct module *module) {
    char *build_id = image_build_id(image);
    bool same = build_id && module->build_id ? strcmp(build_id, module->build_id) == 0
                                             : !build_id && !module->build_id;
    free(build_id);
    return same;
}

struct parameters parameters_of(struct profile *profile, uint32_t function) {
    const struct function *described = &profile->functions.items[function];
    const struct module *module = &profile->modules.items[described->module];
    struct search search = {.profile = profile, .symbol = described->symbol};
    int file = module->path ? open(module->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return search.parameters;
    struct image image;
    struct error ignored;
    if (image_open(&image, file, module->path, true, &ignored) && is_same_build(&image, module))
        search_image(&search, &image, described->address);
    image_close(&image);
    close(file);
    return search.parameters;
}
