// Gives names and types to the registers that the runtime kept at a call's entry.
#ifndef TARE_RECORD_CALLS_ARGUMENTS_H
#define TARE_RECORD_CALLS_ARGUMENTS_H

#include "model/model.h"
#include "protocol/calls.h"

void arguments_import(struct profile *profile, uint32_t function,
                      const struct argument_block *block, struct call_detail *detail);

#endif
