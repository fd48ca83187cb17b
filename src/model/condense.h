// Shrinks a large profile for views that show functions, and no calls by path.
#ifndef TARE_MODEL_CONDENSE_H
#define TARE_MODEL_CONDENSE_H

#include "model/model.h"

// Drops the paths that hold nothing but calls, and gives those calls to one node for each thread
// and function, under the root. Each function keeps its figures, except the total of its calls. A
// small profile stays as it is, and so does one of start-up, whose listing follows the order of the
// nodes.
void profile_condense(struct profile *profile);

#endif
