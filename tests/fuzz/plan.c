// For libFuzzer: the input is an ELF file, or else pieces of code, each after its role and its
// size. Its plan must have no fault.
#include "../unit/plan_faults.h"
#include "../unit/tiny_module.h"

#include <stdio.h>

static int module_of(const uint8_t *data, size_t size) {
    if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0)
        return file_of(data, size);
    struct tiny_module module = {0};
    for (size_t at = 2; at <= size && data[at - 1] <= size - at; at += data[at - 1] + 2U)
        add_piece(&module, data[at - 2] % ROLES, data + at, data[at - 1]);
    return finish_module(&module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct plan_options options = {
        .scope = size % 4 ? SCOPE_ALL : SCOPE_ENTRIES, .ticks = size % 3 == 0, .boot = size % 5};
    int file = module_of(data, size);
    struct plan *plan = plan_make(file, "module", &options, code_analyse);
    const char *fault = plan_fault(plan, file, &options);
    if (fault) {
        puts(fault);
        fflush(stdout);
        abort();
    }
    free(plan);
    close(file);
    return 0;
}
