// The dashboard on a whole terminal, and its keys.
#ifndef TARE_VIEW_TOP_TERMINAL_H
#define TARE_VIEW_TOP_TERMINAL_H

#include "view/top/dashboard.h"

// What a key asks of the recording. Other keys change only the dashboard.
enum request { REQUEST_NOTHING, REQUEST_PAUSE, REQUEST_RESET, REQUEST_QUIT };

// False where there is no terminal that can be drawn on.
bool terminal_open(void);

// Draws, then waits for one key or a resize, for no longer than this.
enum request terminal_interact(struct dashboard *dashboard, int milliseconds);

void terminal_close(void);

#endif
