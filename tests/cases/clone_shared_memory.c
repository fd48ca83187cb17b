// A child made by clone shares its parent's memory, and so its thread-local storage too.
// exit: 0
// calls: child_main 20
// path: child_main;child_step 200
// path: main;spawn;parent_step 20
#define CLONE_FLAGS CLONE_VM
#include "parts/clone.h"
