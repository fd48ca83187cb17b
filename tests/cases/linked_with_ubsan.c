// UndefinedBehaviorSanitizer puts calls to its handlers among the ordinary code.
// flags: -fsanitize=undefined
// exit: 0
// calls: outer 1000
// calls: inner 3000
// path: main;outer;inner 3000
#include "parts/plain_calls.h"
