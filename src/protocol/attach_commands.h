// How a tracer has the runtime put probes into a running program, and take them out.
//
// The tracer stops every thread and points each at the runtime's safepoint function, from which it
// will return to where it was. Only then does it give a command. If the tracer dies, the threads
// all run: the first carries out the command, and the others wait for it. So the program never runs
// with half of its patches.
#ifndef TARE_PROTOCOL_ATTACH_COMMANDS_H
#define TARE_PROTOCOL_ATTACH_COMMANDS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#define RUNTIME_NAME "tare-runtime" // part of the name of its mapping
#define SYSTEM_CALL_SYMBOL "tare_runtime_system_call"
#define COMMANDS_SYMBOL "tare_runtime_commands"
#define FINISH_SYMBOL                                                                              \
    "tare_runtime_finish" // takes a `struct remainder`, and the place of the result
#define SAFEPOINT_SYMBOL "tare_runtime_safepoint"

enum { MOST_PLACES = 1 << 15, MOST_WRITABLE = 31 };

enum attach_command {
    COMMAND_NONE,
    COMMAND_UNDER_WAY,
    COMMAND_WITHDRAW, // restores the code, and frees the rest if no thread needs it
    COMMAND_OPEN,     // the same, and makes a file for an arena, or a socket to be sent one through
    COMMAND_PROBE,    // maps that file, and probes every module
};

enum reply {
    REPLY_DONE,
    REPLY_LINGERING, // the code is restored, but a thread is still in a probe
    REPLY_BUSY,      // the list of modules is changing
    REPLY_TAKEN,     // another recording has the process
    REPLY_JOINED,    // this one has it already
    REPLY_FORBIDDEN, // the process may not change its code
    REPLY_FAILED,
};

// Where the address at which a thread will resume is kept.
struct resumption {
    uint64_t place;
    bool doubtful; // it may be what a signal handler left behind
};

// What is left of a blocking transfer that a stop has cut short.
struct remainder {
    uint64_t call, descriptor, flags; // the call moves one piece, as write or send does
    uint64_t count;
    struct iovec pieces[];
};

// A descriptor, as a socket carries it.
struct file_message {
    struct {
        size_t size;
        int level, type;
    } header;
    int file;
};

_Static_assert(sizeof(struct file_message) == CMSG_SPACE(sizeof(int)), "it is a control message");

struct command_header {
    uint32_t command, reply;
    uint32_t recorder; // who sends it, as in the arena; only the owner of a live recording may
    uint32_t pausing;  // set once COMMAND_PROBE is all but done, until the tracer clears it
    int32_t file;      // made by COMMAND_OPEN
    uint32_t pid;      // as the recorder sees it
    uint64_t loader;   // its r_debug
    uint32_t resumption_count;
    bool generates_code;                       // it has code that is no file's and no stub
    bool sandboxed;                            // it has a seccomp filter of its own
    uint64_t writable_code[MOST_WRITABLE + 1]; // an address in each such file, then 0

    uint64_t arena_inode;       // of the file that will be sent, or 0 if the process is to make it
    struct sockaddr_un address; // of its socket for that
    uint32_t address_size;
    char arena_path[64]; // for the programs that it starts, or empty
};

struct attach_commands {
    struct command_header header;
    struct resumption resumptions[MOST_PLACES];
};

#endif
