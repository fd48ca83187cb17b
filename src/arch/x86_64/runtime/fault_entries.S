// See runtime/patches/faults.h. Neither of these leaves a frame between a handler and its signal.
#include "runtime/fault_entries.h"

#include <sys/syscall.h>

    .text
    .globl fault_entries, return_from_fault
    .hidden fault_entries, return_from_fault
    .type fault_entries, @function
    .balign FAULT_ENTRY_SIZE
fault_entries:
    .cfi_startproc
    .set entry, 0
    .rept FAULT_ENTRIES
    mov $entry, %eax
    jmp .Lenter
    .balign FAULT_ENTRY_SIZE
    .set entry, entry + 1
    .endr
.Lenter:
    mov %rsp, %rcx
    .irp register, %rdi, %rsi, %rdx
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %eax, %edi
    call on_fault
    mov %rax, %r11
    .irp register, %rdx, %rsi, %rdi
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    xor %eax, %eax
    jmp *%r11
    .cfi_endproc
    .size fault_entries, . - fault_entries

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_breg_rsp 0x77

// A register's place in the context, by its index there, as two bytes of LEB128.
#define IN_CONTEXT(index) DW_OP_breg_rsp, (40 + 8 * (index)) | 0x80, (40 + 8 * (index)) >> 7
#define INDEX_OF_RSP 15

    .type return_from_fault, @function
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_escape DW_CFA_def_cfa_expression, 4, IN_CONTEXT(INDEX_OF_RSP), DW_OP_deref
    .set index, 0
    // DWARF's numbers, in the context's order.
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
    .cfi_escape DW_CFA_expression, \number, 3, IN_CONTEXT(index)
    .set index, index + 1
    .endr
    nop // unwinders look up the byte before a return address
return_from_fault:
    mov %rsp, %rdi
    call on_fault_handled
    mov $SYS_rt_sigreturn, %eax
    syscall
    .cfi_endproc
    .size return_from_fault, . - return_from_fault

    .section .note.GNU-stack, "", @progbits
