// gold puts code and read-only data in one segment.
// flags: -fuse-ld=gold
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
