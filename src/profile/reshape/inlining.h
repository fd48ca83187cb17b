// --inlined: gives inlined functions nodes of their own.
#ifndef TARE_PROFILE_RESHAPE_INLINING_H
#define TARE_PROFILE_RESHAPE_INLINING_H

#include "model/model.h"

// Every node keeps its index, its calls and its sparse figures. Its time moves, by its samples, to
// new uncounted nodes whose paths include the inlined functions.
void expand_inlined(struct profile *profile);

#endif
