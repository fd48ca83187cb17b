// Gets the recorder's offers for new modules, many with one request.
#ifndef TARE_RUNTIME_OFFERS_H
#define TARE_RUNTIME_OFFERS_H

#include "protocol/offers.h"
#include "runtime/runtime.h"

// Introduces this process to the recorder, and asks about its modules in the same request.
struct request_slot *offers_join(void);

// Waits for the answer to that. False if there is none.
bool offers_receive(struct request_slot *slot);

// NULL if the recorder has gone. It also asks about the modules that follow in the loader's list.
const struct module_offer *offer_for(const struct link_map *map);

// Those answers hold only until the list changes.
void offers_forget(void);

// Whether any module so far may look in /proc to learn which file some code is from.
bool mappings_are_read(void);

static inline uint32_t local_offset(void) {
    intptr_t offset = (char *)&local - (char *)__builtin_thread_pointer();
    __asm__("" : "+r"(offset)); // GCC 14 would load only half of it, which the assembler refuses
    return (uint32_t)offset;
}

// Opens the offer's file, or returns a negative number.
long offer_open(const struct module_offer *offer);

#endif
