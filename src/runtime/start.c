// Joins the recording. The loader runs this before every other constructor.
#include "runtime/start.h"

#include "runtime/arena_mapping.h"
#include "runtime/environment.h"
#include "runtime/install.h"
#include "runtime/intercepts.h"
#include "runtime/modules.h"
#include "runtime/offers.h"
#include "runtime/requests.h"
#include "runtime/shadow/bounds.h"
#include "runtime/shadow/region.h"
#include "runtime/thread.h"
#include "runtime/timing.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

struct runtime runtime;
struct arena_node *process_nodes;

// The loader leaves the address of its list in the program's dynamic section, unless that is
// read-only. Its symbol comes second, since a program may have a copy of its own.
static const struct r_debug *find_loader(char **environment) {
    while (*environment)
        environment++;
    const ElfW(Phdr) *headers = NULL;
    size_t count = 0;
    for (const ElfW(auxv_t) *entry = (const void *)(environment + 1); entry->a_type != AT_NULL;
         entry++) {
        if (entry->a_type == AT_PHDR)
            headers = (const void *)entry->a_un.a_val;
        if (entry->a_type == AT_PHNUM)
            count = entry->a_un.a_val;
    }
    uintptr_t bias = 0;
    const ElfW(Dyn) *dynamic = NULL;
    for (size_t i = 0; headers && i < count; i++) {
        if (headers[i].p_type == PT_PHDR)
            bias = (uintptr_t)headers - headers[i].p_vaddr;
        if (headers[i].p_type == PT_DYNAMIC)
            dynamic = (const void *)(bias + headers[i].p_vaddr);
    }
    for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == DT_DEBUG && dynamic->d_un.d_ptr)
            return (const struct r_debug *)dynamic->d_un.d_ptr;
    return &_r_debug;
}

static bool contains(const char *text, const char *part) {
    for (; *text; text++)
        if (memcmp(text, part, strlen(part)) == 0)
            return true;
    return false;
}

// AddressSanitizer refuses to run unless it is the first library with a name.
static void give_way_to_sanitizer(void) {
    struct link_map *own = NULL;
    for (struct link_map *map = runtime.loader->r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC)
            own = map;
        if (own &&
            (contains(map->l_name, "/libasan.so") || contains(map->l_name, "/libclang_rt.asan")))
            *own->l_name = '\0';
    }
}

// The recorder looks at the modules while the process readies itself.
bool join_recording(long file, uint32_t pid) {
    uint32_t process = arena_map(file) ? process_claim() : 0;
    if (!process)
        return false;
    runtime.first_tid = (uint32_t)SYSTEM_CALL(SYS_getpid);
    runtime.nested = pid != runtime.first_tid;
    runtime.process = process;
    STORE(this_process()->pid, runtime.pid = pid);
    struct request_slot *slot = offers_join();
    bool has_regions = regions_create();
    if (has_regions)
        process_begin(process, pid);
    if (!has_regions || !thread_ready()) {
        if (offers_receive(slot))
            request_await_image(); // or it could end before the recorder has its name
        offers_forget();
        return false;
    }
    enum inside outer = runtime_enter();
    bool thread_was_missed = LOAD(this_process()->image);
    install_prepare();
    if (offers_receive(slot)) {
        if (thread_was_missed)
            request_ask(REQUEST_LOOK, 0);
        runtime.image = LOAD(this_process()->image);
        intercepts_begin();
        modules_update();
        if (!runtime.image && (runtime.image = request_await_image()))
            modules_log();
    }
    runtime_leave(outer);
    return runtime.image;
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
    (void)count, (void)arguments;
    if (!environment_hide(environment))
        return;
    runtime.loader = find_loader(environment);
    give_way_to_sanitizer();
    long file = SYSTEM_CALL(SYS_open, runtime.arena_path, O_RDWR | O_CLOEXEC);
    if (file >= 0 && join_recording(file, visible_pid()))
        leaves_own_stack = runtime.signal_return; // exec has removed all handlers
}
