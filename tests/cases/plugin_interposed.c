// A library calls its own exported functions through the PLT, and the program has replaced one.
// plugin: plugin_calls_itself.c
// flags: -rdynamic -ldl
// exit: 0
// path: main;calls_both;kept 100
// path: main;calls_both;replaced 100
// path: main;jumps_to_kept;kept 100
// path: main;jumps_to_replaced;replaced 100
// path: main;calls_and_jumps;replaced 100
#include "parts/case.h"

#include <dlfcn.h>

NOINLINE int replaced(int value) {
    return value + 1000;
}

int main(void) {
    void *plugin = dlopen("./libplugin_calls_itself.so", RTLD_LAZY);
    CHECK(plugin);
    int (*calls_both)(int) = dlsym(plugin, "calls_both");
    int (*jumps_to_kept)(int) = dlsym(plugin, "jumps_to_kept");
    int (*jumps_to_replaced)(int) = dlsym(plugin, "jumps_to_replaced");
    int (*calls_and_jumps)(int) = dlsym(plugin, "calls_and_jumps");
    for (int i = 0; i < 100; i++) {
        CHECK(calls_both(i) == 2 * i + 1001);
        CHECK(jumps_to_kept(i) == 3 * i + 1);
        CHECK(jumps_to_replaced(i) == 5 * i + 1000);
        CHECK(calls_and_jumps(i) == i + 1001);
    }
    return 0;
}
