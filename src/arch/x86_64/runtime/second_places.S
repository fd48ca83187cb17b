// An entry whose stub found no count, with the word in r10 and the function in r11. Where a sibling
// holds the function's first place in the row, this counts in its second. All else is on_probe's.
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

    .text
    .globl entry_trampoline
    .hidden entry_trampoline
    .type entry_trampoline, @function
    .p2align 4
entry_trampoline:
    .cfi_startproc
    bt $32, %r10 // see NO_ROW
    jc probe_trampoline
    mov %rax, KEPT_RAX
    mov %rcx, KEPT_RCX
    mov %rdx, KEPT_RDX
    mov %r10d, %edx
    and $PROBE_FUNCTION, %edx
    lea first_places(%rip), %rax
    testb $HAS_SECOND_PLACE >> 8, 1(%rax, %rdx, 2)
    jz .Lnew_path
    mov local@gottpoff(%rip), %rcx
    mov %r10, %rax
    shr $32, %rax
    sub %fs:LOCAL_TABLE(%rcx), %eax
    cmp last_row(%rip), %eax // a signal's handler may have given the thread another table
    ja .Lnew_path
    add %fs:LOCAL_TABLE(%rcx), %rax
    imul $ENTRY_SIZE, %edx
    lea FIRST_PLACES * ENTRY_SIZE(%rax, %rdx), %rax
    add $SECOND_PLACE * ENTRY_SIZE, %edx
    cmp %edx, ENTRY_TAG(%rax)
    jne .Lnew_path
    incq (%rax)
    mov ENTRY_CALLEE(%rax), %r10
    lea 8(%rsp), %r11d
    add %fs:LOCAL_SHADOW(%rcx), %r11
    take_back_registers
    ret
.Lnew_path:
    take_back_registers
    jmp probe_trampoline
    .cfi_endproc
    .size entry_trampoline, . - entry_trampoline

    .section .note.GNU-stack, "", @progbits
