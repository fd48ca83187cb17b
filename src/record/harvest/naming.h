// Gives the points of sampled stacks their functions and source lines in the profile.
#ifndef TARE_RECORD_HARVEST_NAMING_H
#define TARE_RECORD_HARVEST_NAMING_H

#include "record/sample/stacks.h"

struct point_name {
    uint32_t function; // in the profile
    bool has_probe;    // in processes that have any
    bool is_listed;    // by a plan, with a probe or with a reason for none
    bool is_function;  // and not the PLT, nor generated code without a name
};

struct naming *naming_begin(struct recorder *recorder, struct stacks *stacks);
struct point_name name_of_point(struct naming *naming, uint32_t number);

// Its index among the profile's locations.
uint32_t location_of_point(struct naming *naming, uint32_t point);

// The same if it lies in an inlined function; else NONE.
uint32_t inlined_location_of_point(struct naming *naming, uint32_t point);

void naming_end(struct naming *naming);

#endif
