// An entry whose stub could not count it, with the word in r10 and the function in r11. Two kinds
// come often and are counted here: a tail call by way of thunks, and a function in its second
// place. All else is on_probe's.
#include "protocol/probe.h"

// Under the registers that the stub has kept.
#define KEPT_RAX -24(%rsp)
#define KEPT_RCX -32(%rsp)
#define KEPT_RDX -40(%rsp)

.macro take_back_registers
    mov KEPT_RAX, %rax
    mov KEPT_RCX, %rcx
    mov KEPT_RDX, %rdx
.endm

// Leaves the function's number in edx, and its entry of first_places in ecx.
.macro read_first_place
    mov %r10d, %edx
    and $PROBE_FUNCTION, %edx
    lea first_places(%rip), %rcx
    movzwl (%rcx, %rdx, 2), %ecx
    imul $ENTRY_SIZE, %edx
.endm

// Counts the call if the entry at rax has the tag in edx, and leaves thread storage in rcx.
.macro count_or_give_up
    cmp %edx, ENTRY_TAG(%rax)
    jne .Lgive_up
    incq (%rax)
    mov ENTRY_CALLEE(%rax), %r10
    mov local@gottpoff(%rip), %rcx
    lea 8(%rsp), %r11d
    add %fs:LOCAL_SHADOW(%rcx), %r11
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
    mov %r10, %rax
    shr $32, %rax
    cmp $NO_ROW, %eax
    jne .Lsecond_place

    lea 8(%rsp), %rdx
    cmp %fs:LOCAL_JUMP_SP(%rcx), %rdx
    jne .Lgive_up
    mov %fs:LOCAL_JUMP_TARGET(%rcx), %rax
    mov %eax, %edx
    and $JUMP_TARGET_MASK, %edx
    lea jump_targets(%rip), %rcx
    bts $JUMP_THUNK_BIT, %rax
    cmp (%rcx, %rdx), %rax
    jne .Lgive_up
    cmp JUMP_TARGET_VALUE(%rcx, %rdx), %r11
    jne .Lgive_up
    mov local@gottpoff(%rip), %rcx
    lea 8(%rsp), %eax
    add %fs:LOCAL_SHADOW(%rcx), %rax
    mov OWN_SLOT + REFERENCE_NODE(%rax), %eax
    add process_nodes(%rip), %rax
    mov NODE_TAIL_ROW(%rax), %eax
    add %fs:LOCAL_TABLE(%rcx), %rax
    read_first_place
    and $FIRST_PLACES - 1, %ecx
    imul $ENTRY_SIZE, %ecx
    add %rcx, %rax
    count_or_give_up
    lea trusted_returns(%rip), %rax
    mov %rax, %fs:LOCAL_TRUSTED(%rcx)
    movq $0, %fs:LOCAL_JUMP_SP(%rcx)
    take_back_registers
    ret

.Lsecond_place:
    sub %fs:LOCAL_TABLE(%rcx), %eax
    cmp last_row(%rip), %eax // a signal's handler may have given the thread another table
    ja .Lgive_up
    add %fs:LOCAL_TABLE(%rcx), %rax
    read_first_place
    test $HAS_SECOND_PLACE, %ecx
    jz .Lgive_up
    lea FIRST_PLACES * ENTRY_SIZE(%rax, %rdx), %rax
    add $SECOND_PLACE * ENTRY_SIZE, %edx
    count_or_give_up
    take_back_registers
    ret

.Lgive_up:
    take_back_registers
    jmp probe_trampoline
    .cfi_endproc
    .size entry_trampoline, . - entry_trampoline

    .section .note.GNU-stack, "", @progbits
