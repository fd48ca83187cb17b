// A child made by clone, with a copy of its parent's memory.
// exit: 0
// calls: child_main 20
// path: child_main;child_step 200
// path: main;spawn;parent_step 20
#define CLONE_FLAGS 0
#include "parts/clone.h"
