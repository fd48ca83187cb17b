// Optimised code says which register holds a parameter at its entry. Other code names only the
// place to which it will be saved, and then the calling convention tells.
#include "record/calls/parameters.h"

#include "elf/debug_info.h"
#include "protocol/calls.h"
#include "record/calls/aggregates.h"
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

static bool name_begins(Dwarf_Die *type, const char *start) {
    const char *name = dwarf_diename(type);
    return name && strncmp(name, start, strlen(start)) == 0;
}

// Only a function's symbol tells libstdc++'s string from others, which are laid out differently.
static bool is_string_object(Dwarf_Die *type, const char *symbol) {
    return name_begins(type, "basic_string<char,") && symbol && strstr(symbol, "St7__cxx11");
}

// Which of a view's two words points to its text, or -1 if the type is no such view.
static int text_word_of(Dwarf_Die *type) {
    if (!name_begins(type, "basic_string_view<char,") && !name_begins(type, "&str"))
        return -1;
    Dwarf_Die member, member_type;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Attribute attribute;
        Dwarf_Word offset;
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &offset) ==
                0 &&
            type_of(&member, &member_type) && dwarf_tag(&member_type) == DW_TAG_pointer_type)
            return offset != 0;
    }
    return -1;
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
    bool promotes_floats; // to double, as C does for a function without a prototype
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
    convention.promotes_floats = is_c && !dwarf_hasattr_integrate(function, DW_AT_prototyped);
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

// Its value is not shown, but the places of those after it depend on it.
static void pass_over(struct convention *convention, Dwarf_Die *type) {
    struct passing passing;
    uint32_t *used = convention->used;
    if (!passing_of(type, &passing)) {
        convention->holds = false;
    } else if ((passing.integers || passing.reals) &&
               used[IN_INTEGER_REGISTER] + passing.integers <= INTEGER_ARGUMENTS &&
               used[IN_REAL_REGISTER] + passing.reals <= REAL_ARGUMENTS) {
        used[IN_INTEGER_REGISTER] += passing.integers;
        used[IN_REAL_REGISTER] += passing.reals;
    } else {
        used[ON_STACK] += used[ON_STACK] % passing.aligned_words + passing.words;
    }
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
    bool counts_from_caller; // the function's frame base is its caller's stack pointer
    struct parameters parameters;
};

// Returns how many operations it takes, or 0.
static size_t location_at_entry(const struct search *search, Dwarf_Die *die, Dwarf_Op **location) {
    Dwarf_Attribute attribute;
    size_t length;
    return dwarf_diename(die) && dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute),
                                                        search->entry, location, &length, 1) == 1
               ? length
               : 0;
}

static bool place_on_stack(const struct search *search, const Dwarf_Op *location,
                           struct parameter *parameter) {
    if (!search->counts_from_caller || location->atom != DW_OP_fbreg ||
        location->number % sizeof(uint64_t) ||
        location->number / sizeof(uint64_t) >= STACK_ARGUMENTS)
        return false;
    parameter->place = ON_STACK;
    parameter->index = (uint32_t)(location->number / sizeof(uint64_t));
    return true;
}

static bool place_value(const struct search *search, struct convention *convention, Dwarf_Die *die,
                        struct parameter *parameter) {
    Dwarf_Op *location;
    bool conventional = place_by_convention(convention, parameter);
    return location_at_entry(search, die, &location) == 1 &&
           (place_by_register(location, parameter) ||
            (conventional && location->atom == DW_OP_fbreg) ||
            place_on_stack(search, location, parameter));
}

// An object with a destructor is passed by its address.
static bool place_object(const struct search *search, struct convention *convention, Dwarf_Die *die,
                         struct parameter *parameter) {
    Dwarf_Op *location;
    bool conventional = place_by_convention(convention, parameter);
    size_t length = location_at_entry(search, die, &location);
    if (length == 1 && location->atom >= DW_OP_breg0 && location->atom <= DW_OP_breg31)
        return !location->number &&
               place_by_register(
                   &(Dwarf_Op){.atom = (uint8_t)(location->atom - DW_OP_breg0 + DW_OP_reg0)},
                   parameter);
    return length && conventional;
}

// It takes two registers, or else none.
static bool place_view(const struct search *search, struct convention *convention, Dwarf_Die *die,
                       int text_word, struct parameter *parameter) {
    struct parameter words[2] = {0};
    Dwarf_Op *location;
    place_by_convention(convention, &words[0]);
    place_by_convention(convention, &words[1]);
    convention->holds &= words[1].place == IN_INTEGER_REGISTER;
    size_t length = location_at_entry(search, die, &location);
    bool in_pieces = length == 4 && place_by_register(&location[0], &words[0]) &&
                     place_by_register(&location[2], &words[1]);
    parameter->index = words[text_word].index;
    parameter->length_index = words[!text_word].index;
    return in_pieces || (length == 1 && convention->holds && location->atom == DW_OP_fbreg);
}

static void add_parameter(struct search *search, struct convention *convention, Dwarf_Die *die) {
    struct parameter parameter = {.kind = ARGUMENT_STRING, .size = sizeof(uint64_t)};
    Dwarf_Die type, target;
    bool is_typed = type_of(die, &type), placed = false;
    if (is_typed && is_string_object(&type, search->symbol)) {
        parameter.form = STRING_OBJECT;
        placed = place_object(search, convention, die, &parameter);
    } else if (is_typed && text_word_of(&type) >= 0) {
        parameter.form = STRING_VIEW;
        placed = place_view(search, convention, die, text_word_of(&type), &parameter);
    } else if (is_typed && classify(type, &parameter)) {
        if (parameter.kind == ARGUMENT_POINTER && dwarf_tag(&type) != DW_TAG_pointer_type &&
            type_of(&type, &target) && is_string_object(&target, search->symbol)) {
            parameter.kind = ARGUMENT_STRING;
            parameter.form = STRING_OBJECT;
        }
        if (parameter.kind == ARGUMENT_REAL && convention->promotes_floats)
            parameter.size = sizeof(double);
        placed = place_value(search, convention, die, &parameter);
    } else if (is_typed) {
        pass_over(convention, &type);
    } else {
        convention->holds = false;
    }
    if (!placed)
        return;
    parameter.name = profile_text(search->profile, dwarf_diename(die));
    VEC_PUSH(search->parameters.found, parameter);
}

static bool counts_from_caller(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Op *base;
    size_t length;
    return dwarf_attr(function, DW_AT_frame_base, &attribute) &&
           dwarf_getlocation(&attribute, &base, &length) == 0 && length == 1 &&
           base->atom == DW_OP_call_frame_cfa;
}

static int consider_function(Dwarf_Die *function, void *argument) {
    struct search *search = argument;
    if (dwarf_haspc(function, search->entry) != 1)
        return DWARF_CB_OK;
    struct convention convention = convention_of(&search->unit, function, search->symbol);
    search->counts_from_caller = counts_from_caller(function);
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
