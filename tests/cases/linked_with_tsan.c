// ThreadSanitizer allows mappings in only a few ranges, and intercepts much of libc.
// flags: -fsanitize=thread
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
