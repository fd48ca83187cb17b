#include "record/calls/aggregates.h"

#include <dwarf.h>
#include <string.h>

enum { WORD = 8, REGISTER_WORDS = 2, DEEPEST = 16 };

struct layout {
    bool has_integer[REGISTER_WORDS], has_real[REGISTER_WORDS];
    bool in_memory, has_wide_member;
};

static bool number_in(Dwarf_Die *die, unsigned name, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static bool type_in(Dwarf_Die *owner, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static bool add_scalar(struct layout *layout, Dwarf_Die *type, Dwarf_Word offset, Dwarf_Word size) {
    Dwarf_Word encoding = 0;
    number_in(type, DW_AT_encoding, &encoding);
    const char *name = dwarf_diename(type);
    bool is_real = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    Dwarf_Word part = encoding == DW_ATE_complex_float ? size / 2 : size;
    // Compilers differ over the other types of 16 bytes.
    if (!part || (part > WORD && !(name && strstr(name, "long double"))))
        return false;
    layout->has_wide_member |= part > WORD;
    layout->in_memory |= part > WORD || offset % part;
    for (Dwarf_Word word = offset / WORD; word < REGISTER_WORDS && word * WORD < offset + size;
         word++)
        (is_real ? layout->has_real : layout->has_integer)[word] = true;
    return true;
}

static bool add_type(struct layout *layout, Dwarf_Die *type, Dwarf_Word offset, int depth);

static bool add_members(struct layout *layout, Dwarf_Die *type, Dwarf_Word offset, int depth) {
    Dwarf_Die member, member_type;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word place = 0, bit;
        int tag = dwarf_tag(&member);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inheritance ||
            dwarf_hasattr(&member, DW_AT_alignment))
            return false;
        if (tag != DW_TAG_member || dwarf_hasattr(&member, DW_AT_declaration))
            continue;
        number_in(&member, DW_AT_data_member_location, &place);
        if (number_in(&member, DW_AT_data_bit_offset, &bit))
            place = bit / 8;
        if (dwarf_hasattr(&member, DW_AT_bit_size)) {
            if ((offset + place) / WORD < REGISTER_WORDS)
                layout->has_integer[(offset + place) / WORD] = true;
        } else if (!type_in(&member, &member_type) ||
                   !add_type(layout, &member_type, offset + place, depth + 1)) {
            return false;
        }
    }
    return true;
}

static bool add_elements(struct layout *layout, Dwarf_Die *array, Dwarf_Word offset,
                         Dwarf_Word size, int depth) {
    Dwarf_Die element;
    Dwarf_Word step;
    if (dwarf_hasattr(array, DW_AT_GNU_vector) || !type_in(array, &element) ||
        dwarf_aggregate_size(&element, &step) != 0 || !step)
        return false;
    for (Dwarf_Word at = 0; at < size && at < (Dwarf_Word)REGISTER_WORDS * WORD; at += step)
        if (!add_type(layout, &element, offset + at, depth + 1))
            return false;
    return true;
}

static bool add_type(struct layout *layout, Dwarf_Die *type, Dwarf_Word offset, int depth) {
    Dwarf_Word size;
    if (depth > DEEPEST || dwarf_aggregate_size(type, &size) != 0 ||
        dwarf_hasattr(type, DW_AT_alignment))
        return false;
    switch (dwarf_tag(type)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return add_members(layout, type, offset, depth);
    case DW_TAG_array_type:
        return add_elements(layout, type, offset, size, depth);
    default:
        return add_scalar(layout, type, offset, size);
    }
}

bool passing_of(Dwarf_Die *type, struct passing *passing) {
    struct layout layout = {0};
    Dwarf_Word size;
    if (!add_type(&layout, type, 0, 0) || dwarf_aggregate_size(type, &size) != 0 ||
        size > UINT32_MAX)
        return false;
    *passing = (struct passing){.words = (uint32_t)((size + WORD - 1) / WORD),
                                .aligned_words = layout.has_wide_member ? 2 : 1};
    if (layout.in_memory || passing->words > REGISTER_WORDS)
        return true;
    for (size_t word = 0; word < REGISTER_WORDS; word++) {
        passing->integers += layout.has_integer[word];
        passing->reals += layout.has_real[word] && !layout.has_integer[word];
    }
    return passing->integers || passing->reals; // an empty one takes no room in C++
}
