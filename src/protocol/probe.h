// What a stub and the runtime agree on. Assembly includes this too.
#ifndef TARE_PROTOCOL_PROBE_H
#define TARE_PROTOCOL_PROBE_H

// Offsets in a thread's private storage, a frame, a node and a thread's record. The structures
// assert them.
#define LOCAL_TOP 0
#define LOCAL_THREAD 8
#define LOCAL_JUMP_TARGET 16
#define LOCAL_JUMP_SLOT 24

#define FRAME_SP 0
#define FRAME_NODE 8
#define FRAME_SIZE 16

#define NODE_FUNCTION 0
#define NODE_ROW 8
#define NODE_CALLS 16
#define NODE_TICKS 24
#define NODE_TAIL_ROW 32

#define THREAD_LAST_TICKS 0
#define THREAD_CLOCK_READS 8
#define THREAD_NO_COUNTER 16
#define THREAD_IN_RUNTIME 24

// A frame's `sp` is the address of its return address, or one of these. It is negated while the
// function leaves by an indirect jump, and one less where its end must take the slow path.
#define FRAME_UNUSED 0
#define FRAME_IN_EXIT 1 // a probe, told apart under the ticks clock
#define FRAME_IN_PROBE 2

// Frames lie in aligned segments, so these bits of an address tell when one is full.
#define SEGMENT_SIZE 4096
#define SEGMENT_POSITION (SEGMENT_SIZE - FRAME_SIZE)

// A stub that cannot finish alone calls the runtime with a word: a function, a kind and flags.
#define PROBE_FUNCTION 0xffffff
#define PROBE_KIND 0xf000000

#define PROBE_ENTER 0x0000000       // the operand is the function's address
#define PROBE_ENTER_TAIL 0x1000000  // by a direct jump
#define PROBE_LEAVE 0x2000000       // by a return, or a jump to unprobed code
#define PROBE_JUMP 0x3000000        // by an indirect jump
#define PROBE_SWITCH 0x4000000      // by a return, from code that may have changed stacks
#define PROBE_SWITCH_JUMP 0x5000000 // the same, with the return address already popped
#define PROBE_RESUME 0x6000000      // after a throw or longjmp; the operand is the frame's sp, or 0
#define PROBE_LOADER 0x7000000      // the list of modules has changed
#define PROBE_FIND_UNWIND 0x8000000 // _dl_find_object; the operand comes back 1 if answered

#define PROBE_LEAF 0x10000000      // its frame lies above the top, and is never pushed
#define PROBE_FRAMELESS 0x20000000 // it is only counted
#define PROBE_TIMED 0x40000000     // each call is timed
#define PROBE_BOOT 0x80000000      // with PROBE_TIMED a step of start-up; alone, the end of it

#define ALIAS_COUNT 256

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

// The system calls that the runtime must see before they are made.
static inline bool is_watched_syscall(uint64_t number, bool boot) {
    return (boot && (number == SYS_sendto || number == SYS_sendmsg)) || number == SYS_prlimit64 ||
           number == SYS_prctl || number == SYS_seccomp || number == SYS_fork ||
           number == SYS_clone || number == SYS_clone3 || number == SYS_execve ||
           number == SYS_execveat || number == SYS_exit || number == SYS_exit_group ||
           number == SYS_ptrace || number == SYS_listen;
}
#endif

#endif
