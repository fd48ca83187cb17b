// How stubs reach the runtime's C, which uses no vector register. The layout is `struct saved`.
#include "format/probe.h"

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

.macro gate name, handler
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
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
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
gate probe_gate, on_probe
gate syscall_gate, on_syscall

// An entry whose stub could not push a frame, with the word in r10 and the function in r11. Most
// are indirect tail calls, which end here: the callee takes over the frame of the one that jumped.
    .globl entry_gate
    .hidden entry_gate
    .type entry_gate, @function
    .p2align 4
entry_gate:
    .cfi_startproc
    mov %rax, -40(%rsp)
    mov %rcx, -48(%rsp)
    mov %rdx, -56(%rsp)
    mov %rsi, -64(%rsp)
    mov local@gottpoff(%rip), %rsi
    mov %fs:LOCAL_TOP(%rsi), %rdx
    mov FRAME_SP(%rdx), %rax
    lea 8(%rsp, %rax), %rax
    test %rax, %rax
    jnz .Lslow // the top frame did not jump from this depth

    mov %fs:LOCAL_JUMP_TARGET(%rsi), %rax
    cmp %rax, %r11
    jne .Lperhaps_alias
.Ljumped_here:
    mov %r10d, %ecx
    and $PROBE_FUNCTION, %ecx
    mov FRAME_NODE(%rdx), %rax
    mov NODE_TAIL_ROW(%rax), %rax
    mov (%rax, %rcx, 4), %eax
    add process_nodes(%rip), %rax
    cmp %ecx, NODE_FUNCTION(%rax)
    jne .Lslow

    incq NODE_CALLS(%rax)
    movq $FRAME_UNUSED, FRAME_SIZE + FRAME_SP(%rdx)
    test $PROBE_LEAF, %r10d
    jz .Ltake_over
    lea -FRAME_SIZE(%rdx), %rcx
    mov %rcx, %fs:LOCAL_TOP(%rsi)
.Ltake_over:
    mov %rax, FRAME_NODE(%rdx)
    lea 8(%rsp), %rax
    mov %rax, FRAME_SP(%rdx)
    mov -40(%rsp), %rax
    mov -48(%rsp), %rcx
    mov -56(%rsp), %rdx
    mov -64(%rsp), %rsi
    ret

.Lperhaps_alias:
    mov %eax, %ecx
    shr $4, %ecx
    and $ALIAS_COUNT - 1, %ecx
    xor %r11, %rax
    lea jump_aliases(%rip), %rsi
    cmp %rax, (%rsi, %rcx, 8)
    mov local@gottpoff(%rip), %rsi
    je .Ljumped_here
.Lslow:
    mov -40(%rsp), %rax
    mov -48(%rsp), %rcx
    mov -56(%rsp), %rdx
    mov -64(%rsp), %rsi
    jmp probe_gate
    .cfi_endproc
    .size entry_gate, . - entry_gate

// A page of the runtime's own code, on which to try whether code may be changed.
    .globl trial_page
    .hidden trial_page
    .p2align 12
trial_page:
    .fill 4096, 1, 0

    .section .note.GNU-stack, "", @progbits
