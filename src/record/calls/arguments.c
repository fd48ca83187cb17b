#include "record/calls/arguments.h"

#include "record/calls/parameters.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { SHORTEST_GUESSED_TEXT = 3 };

// A recorder has one profile, and reads each function's debug information once.
static const struct parameters *known_parameters(struct profile *profile, uint32_t function) {
    static VEC(struct parameters) known;
    static struct map index;
    return ROW_AT(map_at(&index, function, 0), known, parameters_of(profile, function));
}

static size_t readable_size(const struct argument_block *block, size_t index) {
    return MIN(block->sizes[index], STRING_ARGUMENT_SIZE);
}

static const char *keep_text(struct profile *profile, const char *bytes, size_t length,
                             bool whole) {
    length = MIN(length, STRING_ARGUMENT_SIZE);
    char *text =
        text_of("%.*s%s", (int)length, bytes, whole && !memchr(bytes, 0, length) ? "" : "…");
    const char *kept = profile_text(profile, text);
    free(text);
    return kept;
}

static const char *text_at(struct profile *profile, const struct argument_block *block,
                           size_t index) {
    size_t size = readable_size(block, index), length = strnlen(block->pointees[index], size);
    return keep_text(profile, block->pointees[index], length, length < size);
}

// NULL where it could not be read.
static const char *string_of(struct profile *profile, const struct parameter *parameter,
                             const struct argument_block *block) {
    size_t index = parameter->index, size = readable_size(block, index);
    const char *bytes = block->pointees[index];
    if (parameter->form == STRING_TERMINATED)
        return size ? text_at(profile, block, index) : NULL;
    uint64_t length = block->integers[parameter->length_index];
    if (parameter->form == STRING_OBJECT) {
        struct string_object object;
        if (size < sizeof object)
            return NULL;
        memcpy(&object, bytes, sizeof object);
        length = object.length;
        bytes += sizeof object;
        size = MIN(block->object_text_sizes[index], STRING_ARGUMENT_SIZE);
    }
    return size || !length ? keep_text(profile, bytes, MIN(length, size), length <= size) : NULL;
}

// The rest of a register may hold anything.
static uint64_t widened(uint64_t value, const struct parameter *parameter) {
    unsigned unused = (unsigned)(sizeof value - parameter->size) * CHAR_BIT;
    if (parameter->kind == ARGUMENT_SIGNED)
        return (uint64_t)((int64_t)(value << unused) >> unused);
    if (parameter->kind != ARGUMENT_REAL || !unused)
        return value << unused >> unused;
    float narrow;
    memcpy(&narrow, &(uint32_t){(uint32_t)value}, sizeof narrow);
    memcpy(&value, &(double){narrow}, sizeof value);
    return value;
}

static void add_described(struct profile *profile, const struct parameter *parameter,
                          const struct argument_block *block, struct call_detail *detail) {
    size_t index = parameter->index;
    if (parameter->place == ON_STACK &&
        index >= MIN(block->stack_size / sizeof *block->stack, STACK_ARGUMENTS))
        return;
    const uint64_t *const places[] = {block->integers, block->reals, block->stack};
    struct call_argument argument = {parameter->name, NULL, parameter->kind,
                                     widened(places[parameter->place][index], parameter)};
    if (argument.kind == ARGUMENT_STRING && parameter->place == IN_INTEGER_REGISTER)
        argument.text = string_of(profile, parameter, block);
    if (argument.kind == ARGUMENT_STRING && !argument.text)
        argument.kind = ARGUMENT_POINTER;
    VEC_PUSH(detail->arguments, argument);
}

// The bytes of a pointer or a number often look like a short text, unless it is plain ASCII.
static bool looks_like_text(const struct argument_block *block, size_t index) {
    const unsigned char *text = (const unsigned char *)block->pointees[index];
    size_t length = strnlen(block->pointees[index], readable_size(block, index));
    for (size_t i = 0; i < length; i++)
        if (isascii(text[i]) ? iscntrl(text[i]) && !isspace(text[i]) : length <= sizeof(void *))
            return false;
    return length >= SHORTEST_GUESSED_TEXT;
}

static void add_guessed(struct profile *profile, size_t index, const struct argument_block *block,
                        struct call_detail *detail) {
    char name[16];
    snprintf(name, sizeof name, "arg%zu", index + 1);
    bool is_text = looks_like_text(block, index);
    VEC_PUSH(detail->arguments,
             (struct call_argument){profile_text(profile, name),
                                    is_text ? text_at(profile, block, index) : NULL,
                                    is_text                       ? ARGUMENT_STRING
                                    : readable_size(block, index) ? ARGUMENT_POINTER
                                                                  : ARGUMENT_SIGNED,
                                    block->integers[index]});
}

void arguments_import(struct profile *profile, uint32_t function,
                      const struct argument_block *block, struct call_detail *detail) {
    const struct parameters *parameters = known_parameters(profile, function);
    VEC_EACH (parameter, parameters->found)
        add_described(profile, parameter, block, detail);
    if (parameters->described)
        return;
    for (size_t i = 0; i < INTEGER_ARGUMENTS; i++)
        add_guessed(profile, i, block, detail);
    profile_note(profile,
                 "Without debug information, --args shows the %d integer registers and guesses "
                 "their types; those past a function's last argument mean nothing.",
                 INTEGER_ARGUMENTS);
}
