// The entries and exits of calls that are only traced, each with one read of the counter. Anything
// unusual goes on to runtime/timing.c, which does the same. Both keep r10, and all but r11 and the
// flags; the stub has kept those where they hold something.
#include "protocol/probe.h"
#include "protocol/timing.h"

// Under the registers that the stub has kept.
#define KEPT_RAX -24(%rsp)
#define KEPT_RCX -32(%rsp)
#define KEPT_RDX -40(%rsp)
#define KEPT_RSI -48(%rsp)
#define KEPT_NODE -56(%rsp)

#define TIMING(field) %fs:LOCAL_TIMING + TIMING_##field(%r11)

.macro begin_writer name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    mov %rax, KEPT_RAX
    mov %rcx, KEPT_RCX
    mov %rdx, KEPT_RDX
    mov %rsi, KEPT_RSI
    mov local@gottpoff(%rip), %r11
.endm

.macro take_back_registers
    mov KEPT_RAX, %rax
    mov KEPT_RCX, %rcx
    mov KEPT_RDX, %rdx
    mov KEPT_RSI, %rsi
.endm

.macro check_ready slow
    cmpq $0, TIMING(RING)
    je \slow
    mov %fs:LOCAL_THREAD(%r11), %rax
    cmpq $0, THREAD_NO_COUNTER(%rax)
    jne \slow
.endm

.macro read_ticks
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
.endm

// Ends the call at rcx, at the time in rax, and leaves rcx at the one before. Its entry is read
// before it is given up, since a signal's handler may take it at once.
.macro end_call
    mov TIMING(STOPPED), %rdx
    cmpl $0, (%rdx)
    jne 1f
    mov TIMING(TRACED), %rdx
    mov $1, %esi
    xadd %rsi, (%rdx)
    and $TRACE_CALLS - 1, %esi
    lea (%rsi, %rsi, 2), %esi
    mov TIMING(RING), %rdx
    lea (%rdx, %rsi, 8), %rsi
    movl $0, TRACED_NODE(%rsi)
    mov START_TICKS(%rcx), %rdx
    mov %rdx, TRACED_START(%rsi)
    mov %rax, TRACED_END(%rsi)
    mov START_NODE(%rcx), %edx
    mov %edx, TRACED_NODE(%rsi)
1:  movl $0, START_NODE(%rcx)
    sub $START_SIZE, %rcx
    mov %rcx, TIMING(TOP)
    mov START_SP(%rcx), %rdx
    mov %rdx, %fs:LOCAL_TIMED_SP(%r11)
.endm

    .text
// r10 refers to the node.
    begin_writer trace_entry
    check_ready .Lslow_entry
    mov %r10, %rax
    shr $8 * REFERENCE_NODE, %rax
    imul TIMING(NODE_FACTOR), %rax
    shr $32, %rax
    mov %rax, KEPT_NODE
    shl $CALL_NODE_BITS, %eax
    add TIMING(TRACE_STATES), %rax
    movzbl (%rax), %eax
    lea 8(%rsp), %rsi
    test $TRACE_KEPT, %al
    jz .Lnot_kept
    mov TIMING(TOP), %rcx
    cmp TIMING(LAST), %rcx
    je .Lslow_entry
    cmp START_SP(%rcx), %rsi
    jae .Lafter_jump
.Lnest_call:
    read_ticks
.Lbegin_call:
    add $START_SIZE, %rcx
    mov %rsi, START_SP(%rcx)
    mov %rcx, TIMING(TOP)
    mov %rsi, START_SP(%rcx) // again, since a signal's handler may have used the entry meanwhile
    mov %rax, START_TICKS(%rcx)
    movq $0, START_JUMPED(%rcx)
    mov KEPT_NODE, %rax
    mov %rax, START_NODE(%rcx)
    mov %rsi, %fs:LOCAL_TIMED_SP(%r11)
.Lentered:
    take_back_registers
    ret
.Lafter_jump:
    jne .Lslow_entry
    test $TRACE_BY_JUMP, %al
    jz .Lslow_entry
    cmpl $0, START_WORD(%rcx)
    jne .Lnest_call
    movq $0, START_JUMPED(%rcx)
    cmp START_SP - START_SIZE(%rcx), %rsi
    jne .Lnest_call
    read_ticks
    end_call
    lea 8(%rsp), %rsi
    jmp .Lbegin_call
.Lnot_kept:
    test $TRACE_OUTSIDE, %al
    jz .Lslow_entry
    cmpq $TIMED_NONE_KNOWN, %fs:LOCAL_TIMED_SP(%r11)
    jne .Lperhaps_ended
    movq $TIMED_NONE, %fs:LOCAL_TIMED_SP(%r11)
.Lperhaps_ended:
    cmp %fs:LOCAL_TIMED_SP(%r11), %rsi
    jb .Lentered
.Lslow_entry:
    take_back_registers
    jmp trace_trampoline
    .cfi_endproc
    .size trace_entry, . - trace_entry

// r10 has the kind of exit, and some timed call ends here.
    begin_writer trace_exit
    check_ready .Lslow_exit
    mov TIMING(TOP), %rcx
    lea 8(%rsp), %rsi
    cmp START_SP(%rcx), %rsi
    jne .Lslow_exit
    cmpl $0, START_WORD(%rcx)
    jne .Lslow_exit
    read_ticks
    cmp $PROBE_JUMP, %r10d
    je .Lindirect_jump
.Lend_call:
    end_call
    lea 8(%rsp), %rsi
    cmp %rdx, %rsi
    jae .Lend_of_chain
.Lleft:
    take_back_registers
    ret
.Lend_of_chain:
    jne .Lslow_exit
    cmpl $0, START_WORD(%rcx)
    je .Lend_call
    jmp .Lslow_exit
.Lindirect_jump:
    mov %rax, START_JUMPED(%rcx)
    cmp START_SP - START_SIZE(%rcx), %rsi
    jne .Lleft
    cmpl $0, START_WORD - START_SIZE(%rcx)
    je .Lleft
.Lslow_exit:
    take_back_registers
    jmp probe_trampoline
    .cfi_endproc
    .size trace_exit, . - trace_exit

    .section .note.GNU-stack, "", @progbits
