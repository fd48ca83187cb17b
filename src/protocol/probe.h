// What a stub and the runtime agree on. Assembly includes this too.
//
// Each thread has a shadow, with a slot for each word of stack, found by the low 32 bits of the
// word's address. A running function keeps its node in the slot of the word where its calls put
// their return address, so a callee finds its caller's node in one load. A function that needs it
// also keeps its node in its "own slot", just under that of its own return address.
//
// A slot holds a reference, as protocol/rows.h has it. An untouched slot leads to a row that
// matches no function, and so to the slow path.
#ifndef TARE_PROTOCOL_PROBE_H
#define TARE_PROTOCOL_PROBE_H

// Offsets in a thread's private storage, a node, an entry and a thread's record. The structures
// assert them.
#define LOCAL_TABLE 0
#define LOCAL_SHADOW 8
#define LOCAL_TRUSTED 16
#define LOCAL_THREAD 24
#define LOCAL_JUMP_TARGET 32
#define LOCAL_JUMP_SLOT 40
#define LOCAL_JUMP_SP 48
#define LOCAL_TIMED_SP 56
#define LOCAL_STACK 64
#define LOCAL_SIGNAL_STACK 80
#define LOCAL_SPARE_STACK 96
#define LOCAL_OVERFLOW_START 104
#define LOCAL_OVERFLOW_END 112
#define LOCAL_OVERFLOW_WATCHED 120
#define LOCAL_OVERFLOW_SKIPS 128
#define LOCAL_OVERFLOW_KEPT_END 176
#define LOCAL_HELD_JUMP_SP 192
#define LOCAL_TIMING 224 // see protocol/timing.h

#define NODE_TAIL_ROW 12
#define NODE_TICKS 24

#define ENTRY_TAG 4
#define ENTRY_CALLEE 8
#define ENTRY_BITS 4
#define ENTRY_SIZE (1 << ENTRY_BITS)
#define REFERENCE_NODE 4

// See protocol/rows.h.
#define FIRST_PLACES 1024
#define SECOND_PLACE (1 << 22)
#define HAS_SECOND_PLACE 0x8000
#define ONLY_JUMPS 0x4000

#define THREAD_LAST_TICKS 0
#define THREAD_CLOCK_READS 8
#define THREAD_NO_COUNTER 16
#define THREAD_INSIDE 24
#define THREAD_CURRENT 32

#define SLOT_STEP 8 // the size of a reference
#define OWN_SLOT (-SLOT_STEP)

// A signal's frame lies deeper than this, so no handler can overwrite a slot that a function has
// filled before it lowers the stack pointer.
#define MOST_DEPTH 1024

// Return addresses whose slot can be trusted are listed by their low bits. Others may be
// listed with a step in their highest bits, which leads from their own place on the stack towards
// such a slot: a distance, from there or from the frame pointer, plus these flags.
#define TRUSTED_RETURNS (1 << 16)
#define STEP_SHIFT 48
#define STEP_DISTANCE 0xfff8
#define STEP_ENDS 1        // at the slot, and not at the next return address
#define STEP_BY_FRAME 2    // of a frame that begins by saving the frame pointer
#define STEP_HIDES_FRAME 4 // its frame has another use for the frame pointer

// An indirect jump looks its target up by these bits, in a table of keys and values:
//
//     the target                   a probed function; the value is the way into its probe
//     its complement               it leads to no probe
//     the target with a high bit   it leads to the gate of the function that is the value
//
// For any but the first two, the jump leaves a mark, and no caller is trusted until the next gate
// has looked at that.
#define JUMP_TARGET_MASK 0xffff0
#define JUMP_TARGET_VALUE 8
#define JUMP_THUNK_BIT 62

// A stub that cannot finish alone calls the runtime with a word: a function, a kind and flags.
// Above an entry's word stands the low half of the address of the row that it searched, or NO_ROW.
#define NO_ROW 1
#define PROBE_FUNCTION 0xffffff
#define PROBE_KIND 0xf000000

#define PROBE_ENTER 0x0000000       // the operand is the function's address
#define PROBE_ENTER_TAIL 0x1000000  // by a direct jump
#define PROBE_LEAVE 0x2000000       // by a return, or a jump to unprobed code
#define PROBE_JUMP 0x3000000        // by an indirect jump
#define PROBE_SWITCH 0x4000000      // by a return, from code that may have changed stacks
#define PROBE_SWITCH_JUMP 0x5000000 // the same, by a jump to the operand
#define PROBE_RESUME 0x6000000      // at the operand, after a throw or longjmp
#define PROBE_LOADER 0x7000000      // the list of modules has changed

#define PROBE_WHOLE 0x10000000     // the runtime also fills its own slot, and moves the position
#define PROBE_FRAMELESS 0x20000000 // some of its exits have no probe
#define PROBE_TIMED 0x40000000     // each call is timed
#define PROBE_BOOT 0x80000000      // with PROBE_TIMED a step of start-up; alone, the end of it

// Where a stub leaves an intercepted function's kind, from the stack pointer.
#define INTERCEPT_KIND (-32)

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

// What a thread is running. Stubs say so only where they keep its position.
enum inside { INSIDE_PROGRAM, INSIDE_ENTRY_PROBE, INSIDE_EXIT_PROBE, INSIDE_RUNTIME };

// The system calls that the runtime must see before they are made.
static inline bool is_watched_syscall(uint64_t number, bool boot) {
    return (boot && (number == SYS_sendto || number == SYS_sendmsg)) || number == SYS_prlimit64 ||
           number == SYS_prctl || number == SYS_seccomp || number == SYS_fork ||
           number == SYS_clone || number == SYS_clone3 || number == SYS_execve ||
           number == SYS_execveat || number == SYS_exit || number == SYS_exit_group ||
           number == SYS_ptrace || number == SYS_listen || number == SYS_sigaltstack ||
           number == SYS_mlockall || number == SYS_mprotect || number == SYS_madvise ||
           number == SYS_rt_sigaction;
}
#endif

#endif
