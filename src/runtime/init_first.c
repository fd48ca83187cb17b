// The loader honours `-z initfirst` only for the last library that has it, and before glibc 2.34
// that is libpthread. Other constructors would then run before the runtime's: uncounted, with its
// variables in their environment, and perhaps starting threads in code that is yet to be patched.
// So while it is being relocated, the runtime puts itself in front of that library's DT_INIT.
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

typedef void initializer(int count, char **arguments, char **environment);

// How every glibc's link_map begins. `info` points to the dynamic entries, by tag.
struct loader_map {
    struct link_map public;
    void *real, *namespace, *names;
    const ElfW(Dyn) * info[DT_FINI_ARRAYSZ + 1];
};

static struct loader_map *own, *rival;
static const ElfW(Dyn) * rivals_init;
static ElfW(Dyn) stand_in;

static const ElfW(Dyn) * entry_of(const struct link_map *map, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

static void *address_in(const struct loader_map *map, const ElfW(Dyn) * entry) {
    return (void *)(map->public.l_addr + entry->d_un.d_ptr);
}

static void start_both(int count, char **arguments, char **environment) {
    initializer *const *constructors = address_in(own, own->info[DT_INIT_ARRAY]);
    size_t total = own->info[DT_INIT_ARRAYSZ]->d_un.d_val / sizeof *constructors;
    own->info[DT_INIT_ARRAY] = NULL; // or the loader would run them again
    rival->info[DT_INIT] = rivals_init;
    for (size_t i = 0; i < total; i++)
        constructors[i](count, arguments, environment);
    if (rivals_init)
        ((initializer *)address_in(rival, rivals_init))(count, arguments, environment);
}

static bool is_laid_out_as_expected(const struct loader_map *map) {
    return map->real == map && map->info[DT_STRTAB] == entry_of(&map->public, DT_STRTAB) &&
           map->info[DT_INIT] == entry_of(&map->public, DT_INIT);
}

static void nothing(void) {
}

// When attaching, the runtime is the last library, and so has no rival.
__attribute__((used)) static void (*go_first(void))(void) {
    for (struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const ElfW(Dyn) *flags = entry_of(map, DT_FLAGS_1);
        if (map->l_ld == _DYNAMIC)
            own = (struct loader_map *)map;
        else if (own && flags && flags->d_un.d_val & DF_1_INITFIRST)
            rival = (struct loader_map *)map;
    }
    if (own && rival && is_laid_out_as_expected(own) && is_laid_out_as_expected(rival)) {
        rivals_init = rival->info[DT_INIT];
        stand_in = (ElfW(Dyn)){DT_INIT, {(ElfW(Addr))start_both - rival->public.l_addr}};
        rival->info[DT_INIT] = &stand_in;
    }
    return nothing;
}

// A reference to an indirect function makes the loader call its resolver, after other relocations.
static void resolved(void) __attribute__((ifunc("go_first")));
__attribute__((used)) static void (*const reference)(void) = resolved;
