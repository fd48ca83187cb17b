// The loader runs before any probe does, so what each library cost it can only be estimated.
#ifndef TARE_RECORD_HARVEST_LOADING_SHARES_H
#define TARE_RECORD_HARVEST_LOADING_SHARES_H

#include "model/model.h"

// Shares a "loading" phase among its program and the libraries that this needs, as "library"
// phases. `modules` are all that the process ever loaded, in order.
void share_loading(struct profile *profile, struct boot_phase loading, const uint32_t *modules,
                   size_t count);

#endif
