// Carries out a tracer's orders; see protocol/attach_commands.h.
#include "protocol/attach_commands.h"
#include "runtime/index.h"
#include "runtime/install.h"
#include "runtime/modules.h"
#include "runtime/parking.h"
#include "runtime/requests.h"
#include "runtime/stack.h"
#include "runtime/start.h"
#include "runtime/thread.h"
#include "runtime/tree.h"

#include <link.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <sys/time.h>

EXPORT struct orders tare_runtime_orders;
static struct orders orders __attribute__((alias(ORDERS_SYMBOL)));

extern char __ehdr_start[] __attribute__((visibility("hidden")));

static bool is_in_runtime(uintptr_t address) {
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_DYNAMIC &&
           !is_in_call_for_tracer(address);
}

#define EACH_RESUMPTION(each)                                                                      \
    for (const struct resumption *each = orders.resumptions;                                       \
         each < orders.resumptions + orders.sheet.resumption_count; each++)

// Returns whether every thread is out.
static bool leave_stubs(bool mind_doubtful) {
    bool out = true;
    EACH_RESUMPTION (each) {
        uintptr_t *address = (uintptr_t *)each->place;
        if (is_in_runtime(*address) || !modules_move_out(address))
            out &= each->doubtful && !mind_doubtful;
    }
    return out;
}

static void release(void) {
    modules_forget();
    index_destroy();
    parking_create();
    SYSTEM_CALL(SYS_munmap, runtime.arena, arena_size(&runtime.settings));
    runtime = (struct runtime){.generation = runtime.generation + 1};
}

static enum reply withdraw(bool mind_doubtful) {
    if (!runtime.arena)
        return REPLY_DONE;
    uint32_t owner = LOAD(runtime.arena->recorder);
    if (modules_are_patched() && !(owner & FUTEX_OWNER_DIED) && owner != orders.sheet.recorder)
        return REPLY_TAKEN;
    if (!modules_restore())
        return modules_are_settled() ? REPLY_FORBIDDEN : REPLY_BUSY;
    if (!leave_stubs(mind_doubtful))
        return REPLY_LINGERING;
    release();
    return REPLY_DONE;
}

static enum reply open_file(void) {
    enum reply reply = withdraw(false);
    if (reply != REPLY_DONE)
        return reply;
    runtime.loader = (const struct r_debug *)orders.sheet.loader;
    if (!modules_are_settled())
        return REPLY_BUSY;
    if (!may_change_code())
        return REPLY_FORBIDDEN;
    orders.sheet.file =
        (int32_t)SYSTEM_CALL(SYS_memfd_create, "tare", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return orders.sheet.file < 0 ? REPLY_FAILED : REPLY_DONE;
}

// The path that loaded the runtime now leads elsewhere, and a debugger would hang in reading it.
static void forget_own_path(void) {
    static const char name[] = RUNTIME_NAME, loaded_from[] = "/proc/";
    for (struct link_map *map = runtime.loader->r_map; map; map = map->l_next)
        if (map->l_ld == _DYNAMIC && memcmp(map->l_name, loaded_from, strlen(loaded_from)) == 0)
            memcpy(map->l_name, name, sizeof name);
}

// This lets the tracer catch the thread without stopping it at each of the system calls before.
// Any other way to wait would, once interrupted, make the kernel forget the thread's own sleep.
static void pause_for_tracer(void) {
    STORE(orders.sheet.pausing, runtime.arena != NULL);
    while (LOAD(orders.sheet.pausing) && !recorder_is_gone())
        SYSTEM_CALL(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 100});
}

static enum reply probe(void) {
    forget_own_path();
    bool joined = join_recording(orders.sheet.file, orders.sheet.pid);
    EACH_RESUMPTION (each)
        modules_move_in((uintptr_t *)each->place);
    pause_for_tracer();
    return joined ? REPLY_DONE : REPLY_FAILED;
}

static void obey(void) {
    uint32_t *posted = &orders.sheet.order, order = LOAD(*posted);
    if (order > ORDER_UNDER_WAY && COMPARE_AND_SWAP(*posted, order, ORDER_UNDER_WAY)) {
        orders.sheet.reply = order == ORDER_WITHDRAW ? withdraw(true)
                             : order == ORDER_OPEN   ? open_file()
                                                     : probe();
        STORE(*posted, ORDER_NONE);
        SYSTEM_CALL(SYS_futex, posted, FUTEX_WAKE_PRIVATE, INT32_MAX);
    }
    while (LOAD(*posted) == ORDER_UNDER_WAY)
        SYSTEM_CALL(SYS_futex, posted, FUTEX_WAIT_PRIVATE, ORDER_UNDER_WAY);
}

EXPORT void tare_runtime_meet(uint32_t frame_count) {
    obey();
    if (!modules_are_patched() || !thread_rejoin())
        return;
    for (const struct open_frame *frame = orders.frames; frame < orders.frames + frame_count;
         frame++) {
        struct arena_node *node = tree_step(stack_node(), frame->word & PROBE_FUNCTION, false);
        if (frame->word & PROBE_LEAF)
            local.top[1] = (struct frame){frame->sp, node};
        else
            stack_push(frame->sp, node);
    }
}

// A later stop may cut it short again, so it goes on for as long as bytes move.
EXPORT void tare_runtime_finish(const struct remainder *remainder, long *result) {
    for (uint64_t i = 0; i < remainder->count; i++) {
        const struct iovec *piece = &remainder->pieces[i];
        for (size_t done = 0; done < piece->iov_len;) {
            long moved = call_for_tracer(remainder->descriptor, (uintptr_t)piece->iov_base + done,
                                         piece->iov_len - done, remainder->flags, remainder->call);
            if (moved <= 0)
                return;
            done += (size_t)moved;
            *result += moved;
        }
    }
}
