// Only the symbols say where the functions are.
// flags: -fno-asynchronous-unwind-tables
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
