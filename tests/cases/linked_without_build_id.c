// With no build id, a cached plan has to be found by other means.
// flags: -Wl,--build-id=none
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
