// Divides a pass among several CPUs, where there is much code.
#ifndef TARE_PLAN_SHARES_H
#define TARE_PLAN_SHARES_H

#include "plan/code.h"

enum { MOST_SHARES = 8 };

// A run of chunks.
struct share {
    _Alignas(64) struct code code; // a copy, so that each thread can add to lists of its own
    size_t number, bytes;
    struct chunk *first, *end;
    void *context;
    void (*work)(struct share *);
};

struct shares {
    size_t count;
    struct share items[MOST_SHARES];
};

// At most MOST_SHARES.
size_t usable_cpus(void);

struct shares shares_of(const struct code *code, void *context);

// Gives each share to `work`, all at once, and waits for them.
void shares_run(struct shares *shares, void (*work)(struct share *));

#endif
