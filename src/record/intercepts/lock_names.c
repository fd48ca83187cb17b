#include "record/intercepts/lock_names.h"

#include "base/compare.h"
#include "elf/image.h"
#include "record/catalogue.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES_THAT_TELL = 4, RUST_HASH_DIGITS = 16 };

struct variable {
    uint32_t address, size;
    char *symbol;
};

struct module_variables {
    uint32_t module;
    uint64_t base;
    VEC(struct variable) variables;
};

static int by_address(const void *left, const void *right) {
    const struct variable *a = left, *b = right;
    return COMPARE_KEYS((a->address, a->size), (b->address, b->size));
}

static void add_variables(struct module_variables *module, const struct image *image) {
    for (int i = dwfl_module_getsymtab(image->module); i-- > 1;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(image->module, i, &symbol, &address, NULL, NULL, NULL);
        uint64_t offset = address - image->base;
        if (name && offset < image->reach && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            symbol.st_size)
            VEC_PUSH(module->variables,
                     (struct variable){(uint32_t)offset, (uint32_t)symbol.st_size,
                                       text_of("%.*s", (int)strcspn(name, "@"), name)});
    }
    VEC_SORT(module->variables, by_address);
}

// The file may have been replaced since the program loaded it.
static bool is_same_build(const struct image *image, const struct module *recorded) {
    char *build_id = image_build_id(image);
    bool same = !recorded->build_id || (build_id && strcmp(build_id, recorded->build_id) == 0);
    free(build_id);
    return same;
}

static const struct module_variables *variables_of(struct lock_names *names,
                                                   const struct profile *profile,
                                                   const struct planned *planned) {
    VEC_EACH (known, names->modules)
        if (known->module == planned->module)
            return known;
    struct module_variables module = {.module = planned->module, .base = planned->plan->base};
    int file = open(planned->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0) {
        struct image image;
        struct error ignored;
        if (image_open(&image, file, planned->path, true, &ignored) &&
            is_same_build(&image, &profile->modules.items[planned->module]))
            add_variables(&module, &image);
        image_close(&image);
        close(file);
    }
    size_t index = VEC_PUSH(names->modules, module);
    return &names->modules.items[index];
}

static const struct variable *variable_at(const struct module_variables *module, uint32_t address) {
    size_t low = 0, high = module->variables.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (module->variables.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct variable *variable = low ? &module->variables.items[low - 1] : NULL;
    return variable && address - variable->address < variable->size ? variable : NULL;
}

bool name_static_lock(struct lock_names *names, struct recorder *recorder, struct lock_name name,
                      struct lock *lock) {
    const struct planned *planned = catalogue_module(recorder->catalogue, name.module);
    if (!planned)
        return false;
    struct profile *profile = &recorder->profile;
    const struct module_variables *module = variables_of(names, profile, planned);
    const struct variable *variable = variable_at(module, name.place);
    lock->module = planned->module;
    lock->symbol = variable ? profile_text(profile, variable->symbol) : NULL;
    lock->address = module->base + name.place;
    lock->offset = variable ? name.place - variable->address : 0;
    return true;
}

static bool mentions(const char *symbol, const char *const *words) {
    for (; *words; words++)
        if (strstr(symbol, *words))
            return true;
    return false;
}

// Rust inlines its other waits into any function, but keeps a lock's slow path apart.
static bool is_rust_without_lock(const char *symbol) {
    static const char *const of_locks[] = {"lock", "Lock", "mutex", "Mutex", NULL};
    const char *hash = strstr(symbol, "17h");
    bool is_rust = strncmp(symbol, "_R", 2) == 0 ||
                   (hash && strspn(hash + strlen("17h"), "0123456789abcdef") == RUST_HASH_DIGITS);
    return is_rust && !mentions(symbol, of_locks);
}

enum futex_use futex_use_at(const struct profile *profile, uint32_t node) {
    static const char *const of_locks[] = {"_contended",       "lock_slow",
                                           "lock_shared_slow", "lock_exclusive_slow",
                                           "wait_for_readers", NULL};
    // Only inner names will do, since a public type also appears among other functions' parameters.
    // libstdc++ has timed waits for semaphores alone.
    static const char *const of_semaphores[] = {"__atomic_semaphore", "__timed_waiter",
                                                "__platform_wait_until", NULL};
    static const char *const of_events[] = {
        "ondvar",      "CondVar",      "cond_",    "condition",       "Condition",
        "park",        "Park",         "4once",    "4Once",           "arrier",
        "mpmc",        "mpsc",         "channel",  "latch",           "__atomic",
        "atomic_wait", "uard_acquire", "__waiter", "__platform_wait", NULL};
    enum futex_use use = FUTEX_FOR_UNKNOWN;
    for (int depth = 0; depth < FRAMES_THAT_TELL && node != NONE; depth++) {
        const struct node *frame = &profile->nodes.items[node];
        const char *symbol =
            frame->function == NONE ? NULL : profile->functions.items[frame->function].symbol;
        node = frame->parent;
        if (!symbol)
            continue;
        if (mentions(symbol, of_semaphores))
            return FUTEX_FOR_SEMAPHORE;
        if (mentions(symbol, of_locks))
            return FUTEX_FOR_LOCK;
        if (mentions(symbol, of_events) || (!depth && is_rust_without_lock(symbol)))
            use = FUTEX_FOR_EVENT;
        else if (!depth)
            use = FUTEX_FOR_LOCK;
    }
    return use;
}
