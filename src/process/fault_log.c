#include "process/fault_log.h"

#include "base/now.h"
#include "process/fault_reports.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool in_first_pid_namespace(void) {
    const ino_t first = 0xEFFFFFFC; // the kernel's PROC_PID_INIT_INO
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == first;
}

// " in FILE[OFFSET,START+SIZE]", or " in FILE[START+SIZE]".
static void parse_mapping(const char *text, struct fault *fault) {
    const char *name = strstr(text, " in "), *bracket = name ? strrchr(name, '[') : NULL;
    if (!bracket)
        return;
    name += strlen(" in ");
    snprintf(fault->file, sizeof fault->file, "%.*s", (int)(bracket - name), name);
    char *end;
    int64_t offset = strtoll(bracket + 1, &end, 16);
    if (*end == ',')
        fault->file_offset = offset;
}

static bool parse_fault(const char *text, struct fault *fault) {
    for (const char *bracket = text; (bracket = strchr(bracket, '[')); bracket++) {
        char *end;
        uint32_t tid = (uint32_t)strtoul(bracket + 1, &end, 10);
        const char *address = *end == ']' ? strstr(end, " ip") : NULL;
        for (size_t i = 0; address && i < COUNT_OF(fault_reports); i++) {
            if (strncmp(end + 1, fault_reports[i].words, strlen(fault_reports[i].words)) != 0)
                continue;
            *fault =
                (struct fault){tid, fault_reports[i].signal,
                               strtoull(address + strlen(" ip:"), NULL, 16), .file_offset = -1};
            parse_mapping(address, fault);
            return true;
        }
    }
    return false;
}

// Each read gives one record: "PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT".
faults_t faults_since(uint64_t start_ns) {
    enum { LONGEST_RECORD = 8192, DRIFT = 1000 }; // the log's clock is not slewed as ours is
    faults_t faults = {0};
    int log = in_first_pid_namespace() ? open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (log < 0)
        return faults;
    char record[LONGEST_RECORD];
    for (ssize_t length; (length = read(log, record, sizeof record - 1)) != 0;) {
        if (length < 0 && errno == EPIPE) // some were overwritten meanwhile
            continue;
        if (length < 0)
            break;
        record[length] = '\0';
        record[strcspn(record, "\n")] = '\0';
        char *time = strchr(record, ',');
        struct fault fault;
        if (time && (time = strchr(time + 1, ',')) &&
            strtoull(time + 1, NULL, 10) * 1000 + start_ns / DRIFT + SECOND >= start_ns &&
            parse_fault(time, &fault))
            VEC_PUSH(faults, fault);
    }
    close(log);
    return faults;
}
