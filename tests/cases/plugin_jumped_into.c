// A tail call leads into a plugin, and later into another that has taken its address.
// flags: -ldl
// plugin: plugin_alpha.c
// plugin: plugin_omega.c
// exit: 0
// calls: hand_on 30
// calls: alpha_run 15
// calls: omega_run 15
// path: main;use_plugin;hand_on;alpha_run;alpha_step 150
// path: main;use_plugin;hand_on;omega_run;omega_step 375
#include "parts/case.h"

#include <dlfcn.h>

static volatile int jumps;

NOINLINE int hand_on(int steps, int (*run)(int)) {
    jumps++;
    return run(steps);
}

NOINLINE void use_plugin(const char *file, const char *entry, int steps) {
    void *plugin = dlopen(file, RTLD_NOW);
    CHECK(plugin != NULL);
    int (*run)(int) = (int (*)(int))dlsym(plugin, entry);
    CHECK(run != NULL);
    for (int i = 0; i < 5; i++)
        CHECK(hand_on(steps, run) > 0);
    CHECK(dlclose(plugin) == 0);
    NO_TAIL_CALL();
}

int main(void) {
    for (int i = 0; i < 3; i++) {
        use_plugin("./libplugin_alpha.so", "alpha_run", 10);
        use_plugin("./libplugin_omega.so", "omega_run", 25);
    }
    return 0;
}
