// How stubs reach the runtime's C, which uses no vector register. The layout is `struct saved`.
#include "protocol/probe.h"

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

// A stub keeps registers just under its return address.
#define STUB_SCRATCH 32

.macro begin_function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro gate name, handler
    begin_function \name
    lea -STUB_SCRATCH(%rsp), %rsp
    .cfi_adjust_cfa_offset STUB_SCRATCH
    .irp register, %rax, %rcx, %r11, %r9, %r8, %r10, %rdx, %rsi, %rdi
    save \register
    .endr
    mov %rsp, %rdi
    lahf // with seto, much faster than pushf and popf
    seto %al
    save %rax
    save %rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
    call \handler
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore %rbp
    .cfi_restore %rbp
    restore %rax
    add $127, %al // overflows if seto stored 1
    sahf
    .irp register, %rdi, %rsi, %rdx, %r10, %r8, %r9, %r11, %rcx, %rax
    restore \register
    .endr
    lea STUB_SCRATCH(%rsp), %rsp
    .cfi_adjust_cfa_offset -STUB_SCRATCH
    ret
    end_function \name
.endm

    .text
gate probe_gate, on_probe
gate syscall_gate, on_syscall

// Charges the time since the last probe to the node of the frame at rdx, as a stub would.
.macro charge_ticks
    mov %fs:LOCAL_THREAD(%rsi), %rcx
    cmpq $0, THREAD_NO_COUNTER(%rcx)
    jne .Lcharged\@
    mov %rdx, %r11
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    mov %r11, %rdx
    incq THREAD_CLOCK_READS(%rcx)
    sub THREAD_LAST_TICKS(%rcx), %rax
    js .Lcharged\@
    add %rax, THREAD_LAST_TICKS(%rcx)
    mov FRAME_NODE(%rdx), %rcx
    add %rax, NODE_TICKS(%rcx)
.Lcharged\@:
.endm

.macro take_back_registers
    mov -40(%rsp), %rax
    mov -48(%rsp), %rcx
    mov -56(%rsp), %rdx
    mov -64(%rsp), %rsi
.endm

// An entry whose stub could not push a frame, with the word in r10 and the function in r11. Most
// are indirect tail calls, which end here: the callee takes over the frame of the one that jumped.
.macro entry_gate name, ticks
    begin_function \name
    mov %rax, -40(%rsp)
    mov %rcx, -48(%rsp)
    mov %rdx, -56(%rsp)
    mov %rsi, -64(%rsp)
    mov local@gottpoff(%rip), %rsi
    mov %fs:LOCAL_TOP(%rsi), %rdx
    mov FRAME_SP(%rdx), %rax
    lea 8(%rsp, %rax), %rax
    test %rax, %rax
    jnz .Lslow\@ // the top frame did not jump from this depth

    mov %fs:LOCAL_JUMP_TARGET(%rsi), %rax
    cmp %rax, %r11
    jne .Lperhaps_alias\@
.Ljumped_here\@:
    mov %r10d, %ecx
    and $PROBE_FUNCTION, %ecx
    mov FRAME_NODE(%rdx), %rax
    mov NODE_TAIL_ROW(%rax), %rax
    mov (%rax, %rcx, 4), %eax
    add process_nodes(%rip), %rax
    cmp %ecx, NODE_FUNCTION(%rax)
    jne .Lslow\@

    incq NODE_CALLS(%rax)
    .if \ticks
    mov %rax, -72(%rsp)
    charge_ticks
    mov -72(%rsp), %rax
    .endif
    movq $FRAME_UNUSED, FRAME_SIZE + FRAME_SP(%rdx)
    test $PROBE_LEAF, %r10d
    jz .Ltake_over\@
    lea -FRAME_SIZE(%rdx), %rcx
    mov %rcx, %fs:LOCAL_TOP(%rsi)
.Ltake_over\@:
    mov %rax, FRAME_NODE(%rdx)
    lea 8(%rsp), %rax
    mov %rax, FRAME_SP(%rdx)
    take_back_registers
    ret

.Lperhaps_alias\@:
    mov %eax, %ecx
    shr $4, %ecx
    and $ALIAS_COUNT - 1, %ecx
    xor %r11, %rax
    lea jump_aliases(%rip), %rsi
    cmp %rax, (%rsi, %rcx, 8)
    mov local@gottpoff(%rip), %rsi
    je .Ljumped_here\@
.Lslow\@:
    take_back_registers
    jmp probe_gate
    end_function \name
.endm

entry_gate sampled_entry_gate, 0
entry_gate ticking_entry_gate, 1

// A page of the runtime's own code, on which to try whether code may be changed.
    .globl trial_page
    .hidden trial_page
    .p2align 12
trial_page:
    .fill 4096, 1, 0

    .section .note.GNU-stack, "", @progbits
