// mold has a PLT and padding of its own.
// flags: -fuse-ld=mold
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
