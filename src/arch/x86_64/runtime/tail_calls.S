// An entry whose stub did not trust its caller, with the word in r10 and the function in r11. Most
// are indirect tail calls on a known path, and for those this does what on_probe would.
#include "protocol/probe.h"

#define ENTRY_BITS 4

// Under the registers that the stub has kept.
#define KEPT_RAX -24(%rsp)
#define KEPT_RCX -32(%rsp)
#define KEPT_RDX -40(%rsp)

.macro take_back_registers
    mov KEPT_RAX, %rax
    mov KEPT_RCX, %rcx
    mov KEPT_RDX, %rdx
.endm

    .text
    .globl entry_trampoline
    .hidden entry_trampoline
    .type entry_trampoline, @function
    .p2align 4
entry_trampoline:
    .cfi_startproc
    mov %rax, KEPT_RAX
    mov %rcx, KEPT_RCX
    mov %rdx, KEPT_RDX
    mov local@gottpoff(%rip), %rcx
    lea 8(%rsp), %rdx
    cmp %fs:LOCAL_JUMP_SP(%rcx), %rdx
    jne .Lslow
    cmp %fs:LOCAL_JUMP_TARGET(%rcx), %r11
    jne .Lperhaps_alias
.Ljumped_here:
    mov %edx, %edx
    add %fs:LOCAL_SHADOW(%rcx), %rdx
    mov OWN_SLOT + REFERENCE_NODE(%rdx), %eax
    add process_nodes(%rip), %rax
    mov NODE_TAIL_ROW(%rax), %eax
    add %fs:LOCAL_TABLE(%rcx), %rax
    shl $ENTRY_BITS, %r10d
    cmp %r10d, ENTRY_TAG(%rax, %r10)
    jne .Lnew_path
    incq (%rax, %r10)
    mov ENTRY_CALLEE(%rax, %r10), %r10
    mov %rdx, %r11
    lea trusted_returns(%rip), %rax
    mov %rax, %fs:LOCAL_TRUSTED(%rcx)
    mov %rax, %fs:LOCAL_JUMP_SP(%rcx) // which is no stack pointer
    take_back_registers
    ret
.Lperhaps_alias:
    mov %fs:LOCAL_JUMP_TARGET(%rcx), %rax
    shr $JUMP_ALIGNMENT_BITS, %eax
    movzbl %al, %eax
    lea jump_aliases(%rip), %rdx
    mov (%rdx, %rax, 8), %rax
    xor %fs:LOCAL_JUMP_TARGET(%rcx), %rax
    lea 8(%rsp), %rdx
    cmp %rax, %r11
    je .Ljumped_here
    jmp .Lslow
.Lnew_path:
    shr $ENTRY_BITS, %r10d
.Lslow:
    take_back_registers
    jmp probe_trampoline
    .cfi_endproc
    .size entry_trampoline, . - entry_trampoline

    .section .note.GNU-stack, "", @progbits
