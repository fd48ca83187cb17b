// What libtare calls, so that its meters and the probes land in one profile.
#include "meters/arena.h"
#include "runtime/arena_mapping.h"
#include "runtime/requests.h"
#include "runtime/thread.h"

#include <fcntl.h>

EXPORT void *tare_runtime_meters(void) {
    if (!runtime.image || !thread_ready())
        return NULL;
    long file = SYSTEM_CALL(SYS_open, runtime.arena_path, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        FETCH_OR(this_process()->troubles, TROUBLE_NO_METERS);
        return NULL;
    }
    uint64_t offset = request_ask(REQUEST_METERS, 0);
    void *region = offset ? arena_map_meters(file, offset, METER_ARENA_SIZE) : NULL;
    SYSTEM_CALL(SYS_close, file);
    return region;
}

EXPORT void tare_runtime_event(int event) {
    if (runtime.image && event == METER_READY)
        request_ready();
    else if (runtime.image)
        request_ask(REQUEST_EVENT, (uint32_t)event);
}
