// A function's parameters, from its debug information.
#ifndef TARE_RECORD_CALLS_PARAMETERS_H
#define TARE_RECORD_CALLS_PARAMETERS_H

#include "model/model.h"

enum parameter_place { IN_INTEGER_REGISTER, IN_REAL_REGISTER, ON_STACK };

enum string_form {
    STRING_TERMINATED,
    STRING_VIEW,   // its length is in another register
    STRING_OBJECT, // see struct string_object
};

struct parameter {
    const char *name; // the profile's
    enum argument_kind kind;
    enum parameter_place place;
    enum string_form form;
    uint32_t index, size, length_index;
};

struct parameters {
    bool described;              // it has debug information
    VEC(struct parameter) found; // those of a simple type whose place at its entry is certain
};

struct parameters parameters_of(struct profile *profile, uint32_t function);

#endif
