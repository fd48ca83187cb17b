#include "plan/intercepts.h"

#include "base/vec.h"
#include "protocol/intercepts.h"

#include <string.h>

// Each list has a space before and after every name.
struct family {
    enum intercept_kind kind;
    const char *names;
};

// These also go by the prefixes below.
static const struct family standard[] = {
    {CALL_FREE, " free cfree free_sized free_aligned_sized dallocx sdallocx "},
    {CALL_MALLOC, " malloc valloc pvalloc mallocx "},
    {CALL_MEMALIGN, " memalign aligned_alloc "},
    {CALL_CALLOC, " calloc "},
    {CALL_POSIX_MEMALIGN, " posix_memalign "},
    {CALL_REALLOC, " realloc reallocf rallocx "},
    {CALL_REALLOCARRAY, " reallocarray "},
    {CALL_XALLOCX, " xallocx "},
    {0},
};
static const char *const prefixes[] = {"", "__libc_", "je_", "_rjem_", "tc_", "mi_"};

static const struct family tcmalloc[] = {
    {CALL_FREE, " delete deletearray delete_sized deletearray_sized delete_nothrow "
                "deletearray_nothrow delete_aligned deletearray_aligned "},
    {CALL_MALLOC, " new newarray new_nothrow newarray_nothrow new_aligned newarray_aligned "
                  "malloc_skip_new_handler "},
    {0},
};

static const struct family mimalloc[] = {
    {CALL_FREE, " free_size free_aligned free_size_aligned "},
    {CALL_MALLOC, " zalloc malloc_small zalloc_small malloc_aligned zalloc_aligned "
                  "malloc_aligned_at zalloc_aligned_at new new_nothrow new_aligned "
                  "new_aligned_nothrow "},
    {CALL_MEMALIGN, " heap_malloc heap_zalloc heap_malloc_small heap_malloc_aligned "
                    "heap_zalloc_aligned heap_malloc_aligned_at heap_zalloc_aligned_at "
                    "heap_alloc_new "},
    {CALL_CALLOC, " mallocn new_n calloc_aligned calloc_aligned_at "},
    {CALL_HEAP_CALLOC, " heap_calloc heap_mallocn heap_calloc_aligned heap_alloc_new_n "},
    {CALL_STRDUP, " strdup strndup heap_strdup heap_strndup "},
    {CALL_REALLOC, " rezalloc realloc_aligned rezalloc_aligned realloc_aligned_at "
                   "rezalloc_aligned_at new_realloc "},
    {CALL_REALLOCARRAY, " reallocn recalloc recalloc_aligned new_reallocn "},
    {CALL_HEAP_REALLOC, " heap_realloc heap_reallocf heap_rezalloc heap_realloc_aligned "
                        "heap_rezalloc_aligned "},
    {0},
};

static const struct family rust[] = {
    {CALL_FREE, " dealloc "},
    {CALL_MALLOC, " alloc alloc_zeroed "},
    {CALL_RUST_REALLOC, " realloc "},
    {0},
};

// What may follow the first parameter of the global operators. The placement forms are not here.
static const char operator_parameters[] =
    "  m RKSt9nothrow_t St11align_val_t mSt11align_val_t St11align_val_tRKSt9nothrow_t ";

// tcmalloc has its own, which does not call libc's.
static const char mapping_names[] = " mmap mmap64 __mmap ";

// The runtime reads these locks as glibc lays them out, so only libc's functions count.
static const struct family pthread_locks[] = {
    {CALL_MUTEX_LOCK, " mutex_lock mutex_timedlock mutex_clocklock "},
    {CALL_MUTEX_TRYLOCK, " mutex_trylock "},
    {CALL_MUTEX_UNLOCK, " mutex_unlock "},
    {CALL_READ_LOCK, " rwlock_rdlock rwlock_timedrdlock rwlock_clockrdlock "},
    {CALL_READ_TRYLOCK, " rwlock_tryrdlock "},
    {CALL_WRITE_LOCK, " rwlock_wrlock rwlock_timedwrlock rwlock_clockwrlock "},
    {CALL_WRITE_TRYLOCK, " rwlock_trywrlock "},
    {CALL_RWLOCK_UNLOCK, " rwlock_unlock "},
    {CALL_SPIN_LOCK, " spin_lock "},
    {CALL_SPIN_TRYLOCK, " spin_trylock "},
    {CALL_SPIN_UNLOCK, " spin_unlock "},
    {CALL_CONDITION_WAIT, " cond_wait cond_timedwait cond_clockwait "},
    {CALL_LOCK_RENEWAL, " mutex_init mutex_destroy rwlock_init "},
    {0},
};

static const struct family other_locks[] = {
    {CALL_SEMAPHORE_WAIT, " sem_wait sem_timedwait sem_clockwait "},
    {CALL_SEMAPHORE_TRYWAIT, " sem_trywait "},
    {CALL_SEMAPHORE_POST, " sem_post "},
    {CALL_LOCK_RENEWAL, " sem_init "},
    {CALL_SYSCALL, " syscall "},
    {0},
};

// The rest of a name, or NULL if it does not begin with the prefix.
static const char *after(const char *name, const char *prefix) {
    return name && strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static bool is_listed(const char *name, const char *names) {
    if (!name)
        return false;
    size_t length = strlen(name);
    for (const char *space = names; space && space[1]; space = strchr(space + 1, ' '))
        if (strncmp(space + 1, name, length) == 0 && space[1 + length] == ' ')
            return true;
    return false;
}

static enum intercept_kind kind_in(const struct family *families, const char *name) {
    for (; families->kind; families++)
        if (is_listed(name, families->names))
            break;
    return families->kind;
}

// Since Rust 1.88 the allocator's symbols are mangled, as members of the crate __rustc.
static enum intercept_kind rust_kind(const char *name) {
    const char *crate = after(name, "_R") ? strstr(name, "7___rustc") : NULL;
    const char *member = after(crate, "7___rustc");
    if (member)
        name = after(member + strspn(member, "0123456789"), "_");
    return kind_in(rust, after(name, "__rust_"));
}

static enum intercept_kind allocator_kind(const char *name) {
    if (is_listed(after(name, "_Znwm") ?: after(name, "_Znam"), operator_parameters))
        return CALL_MALLOC;
    if (is_listed(after(name, "_ZdlPv") ?: after(name, "_ZdaPv"), operator_parameters))
        return CALL_FREE;
    enum intercept_kind kind = kind_in(tcmalloc, after(name, "tc_"))
                                   ?: kind_in(mimalloc, after(name, "mi_"))
                                      ?: rust_kind(name);
    for (size_t i = 0; i < COUNT_OF(prefixes) && !kind; i++)
        kind = kind_in(standard, after(name, prefixes[i]));
    return kind;
}

static enum intercept_kind lock_kind(const char *name) {
    return kind_in(pthread_locks, after(name + strspn(name, "_"), "pthread_"))
               ?: kind_in(other_locks, name);
}

static enum intercept_kind kind_of(const char *symbol, const struct plan_options *options,
                                   bool is_libc) {
    char name[96];
    size_t length = strcspn(symbol, "@\n");
    if (length >= sizeof name)
        return NOT_INTERCEPTED;
    memcpy(name, symbol, length);
    name[length] = '\0';
    enum intercept_kind kind = options->heap ? allocator_kind(name) : NOT_INTERCEPTED;
    if (kind == CALL_FREE && is_libc)
        return CALL_LIBC_FREE;
    if (kind == CALL_FREE && options->scope == SCOPE_ENTRIES && after(name, "_Zd"))
        return NOT_INTERCEPTED; // the C++ library's own only jumps to free
    if (options->heap && is_listed(name, mapping_names))
        return CALL_MMAP;
    if (options->heap && is_libc && strcmp(name, "pthread_create") == 0)
        return CALL_NEW_THREAD;
    return !kind && options->locks && is_libc ? lock_kind(name) : kind;
}

uint32_t intercept_kind(const char *symbol, const char *aliases, const struct plan_options *options,
                        bool is_libc) {
    if (!symbol || !(options->heap || options->locks))
        return NOT_INTERCEPTED;
    enum intercept_kind kind = kind_of(symbol, options, is_libc);
    for (const char *alias = aliases; alias && !kind; alias = after(strchr(alias, '\n'), "\n"))
        kind = kind_of(alias, options, is_libc);
    return kind;
}
