#include "runtime/heap/resident.h"

#include "protocol/heap.h"
#include "runtime/runtime.h"

#include <fcntl.h>

// It reads a little at a time, since the stack may be small.
static uint64_t read_kilobytes(long file) {
    static const char field[] = "\nVmHWM:";
    char text[256] = "";
    size_t matched = 0;
    uint64_t kilobytes = 0;
    for (long size; (size = SYSTEM_CALL(SYS_read, file, text, sizeof text)) > 0;) {
        for (const char *next = text; next < text + size; next++) {
            if (field[matched])
                matched = *next == field[matched] ? matched + 1 : *next == field[0];
            else if (*next == '\n')
                return kilobytes;
            else if (*next >= '0' && *next <= '9')
                kilobytes = kilobytes * 10 + (uint64_t)(*next - '0');
        }
    }
    return 0;
}

// getrusage would not do: its figure includes the program that ran before exec.
void resident_note_peak(void) {
    if (!may_make_unusual_calls())
        return;
    long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    STORE(resident_peaks(runtime.arena, &runtime.settings)->bytes[runtime.process],
          read_kilobytes(file) * 1024);
    SYSTEM_CALL(SYS_close, file);
}
