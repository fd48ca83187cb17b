// An entry whose stub could not count it, with the word in r10 and the function in r11. Three kinds
// come often and are counted here: a call from code without probes, a tail call by way of thunks,
// and a function in its second place. All else is on_probe's.
#include "protocol/probe.h"

// Under the registers that the stub has kept.
#define KEPT_RAX -24(%rsp)
#define KEPT_RCX -32(%rsp)
#define KEPT_RDX -40(%rsp)
#define FRAME -48(%rsp) // the frame pointer of the frame that is being passed, or 0

// Of the function that is being entered.
#define RETURN_PLACE 8(%rsp)

.macro take_back_registers
    mov KEPT_RAX, %rax
    mov KEPT_RCX, %rcx
    mov KEPT_RDX, %rdx
.endm

.macro point_at_storage
    mov local@gottpoff(%rip), %rcx
.endm

// Leaves the row's offset in rax, and thread storage in rcx.
.macro find_tail_row
    mov %fs:LOCAL_JUMP_TARGET(%rcx), %rax
    mov %eax, %edx
    and $JUMP_TARGET_MASK, %edx
    lea jump_targets(%rip), %rcx
    bts $JUMP_THUNK_BIT, %rax
    cmp (%rcx, %rdx), %rax
    jne .Lgive_up
    cmp JUMP_TARGET_VALUE(%rcx, %rdx), %r11
    jne .Lgive_up
    point_at_storage
    lea RETURN_PLACE, %eax
    add %fs:LOCAL_SHADOW(%rcx), %rax
    mov OWN_SLOT + REFERENCE_NODE(%rax), %eax
    add process_nodes(%rip), %rax
    mov NODE_TAIL_ROW(%rax), %eax
.endm

// The same for the nearest probed caller, from the return address at rdx. Its node is also left in
// the function's own caller's slot, where an exit probe looks.
.macro find_row_above
    mov %rbp, FRAME
.Lnext_frame:
    lea trusted_returns(%rip), %rcx
    movzwl (%rdx), %eax
    mov (%rcx, %rax, 8), %rax
    xor (%rdx), %rax
    jz .Lat_slot
    rol $64 - STEP_SHIFT, %rax
    cmp $0xffff, %rax
    ja .Lgive_up
    test $STEP_BY_FRAME | STEP_HIDES_FRAME, %al
    jnz .Luses_frame_pointer
.Lstep:
    mov %eax, %ecx
    and $STEP_DISTANCE, %ecx
    add %rcx, %rdx
    test $STEP_ENDS, %al
    jz .Lnext_frame
.Lat_slot:
    point_at_storage
    mov %edx, %eax
    add %fs:LOCAL_SHADOW(%rcx), %rax
    mov (%rax), %rax
    lea RETURN_PLACE, %edx
    add %fs:LOCAL_SHADOW(%rcx), %rdx
    mov %rax, (%rdx)
    mov %eax, %eax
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
    point_at_storage
    mov %r10, %rax
    shr $32, %rax
    cmp $NO_ROW, %eax
    jne .Lsearched
    lea RETURN_PLACE, %rdx
    cmpq $0, %fs:LOCAL_JUMP_SP(%rcx)
    jne .Lmarked
    find_row_above

.Lcount:
    add %fs:LOCAL_TABLE(%rcx), %rax
    mov %r10d, %edx
    and $PROBE_FUNCTION, %edx
    lea first_places(%rip), %rcx
    movzwl (%rcx, %rdx, 2), %ecx
    shl $ENTRY_BITS, %edx
    and $FIRST_PLACES - 1, %ecx
    shl $ENTRY_BITS, %ecx
    cmp %edx, ENTRY_TAG(%rax, %rcx)
    jne .Lsecond_place
    add %rcx, %rax
.Lfound:
    incq (%rax)
    mov ENTRY_CALLEE(%rax), %r10
    point_at_storage
    lea RETURN_PLACE, %r11
    cmp %fs:LOCAL_JUMP_SP(%rcx), %r11
    jne 1f
    lea trusted_returns(%rip), %rax
    mov %rax, %fs:LOCAL_TRUSTED(%rcx)
    movq $0, %fs:LOCAL_JUMP_SP(%rcx)
1:  mov %r11d, %r11d
    add %fs:LOCAL_SHADOW(%rcx), %r11
    take_back_registers
    ret

.Luses_frame_pointer:
    mov FRAME, %rcx
    movq $0, FRAME
    test $STEP_BY_FRAME, %al
    jz .Lstep
    sub %rdx, %rcx
    cmp $STEP_DISTANCE, %rcx
    ja .Lgive_up
    add %rcx, %rdx
    mov (%rdx), %rcx
    mov %rcx, FRAME
    jmp .Lstep

.Lmarked:
    cmp %fs:LOCAL_JUMP_SP(%rcx), %rdx
    jne .Lgive_up
    cmpq $0, %fs:LOCAL_HELD_JUMP_SP(%rcx)
    jne .Lgive_up
    find_tail_row
    jmp .Lcount

.Lsearched:
    sub %fs:LOCAL_TABLE(%rcx), %eax
    cmp last_row(%rip), %eax // a signal's handler may have given the thread another table
    jbe .Lcount
    jmp .Lgive_up

.Lsecond_place:
    lea first_places(%rip), %rcx
    shr $ENTRY_BITS, %edx
    testb $HAS_SECOND_PLACE >> 8, 1(%rcx, %rdx, 2)
    jz .Lgive_up
    shl $ENTRY_BITS, %edx
    lea FIRST_PLACES * ENTRY_SIZE(%rax, %rdx), %rax
    add $SECOND_PLACE * ENTRY_SIZE, %edx
    cmp %edx, ENTRY_TAG(%rax)
    je .Lfound
.Lgive_up:
    take_back_registers
    jmp probe_trampoline
    .cfi_endproc
    .size entry_trampoline, . - entry_trampoline

    .section .note.GNU-stack, "", @progbits
