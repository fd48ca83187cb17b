// What tare_read returns.
#ifndef TARE_LIBRARY_FIGURES_H
#define TARE_LIBRARY_FIGURES_H

#include "model/model.h"

struct tare_figures {
    struct profile profile; // of this one process
};

#endif
