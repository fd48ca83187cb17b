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
#define STUB_SCRATCH 16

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

// Jumps if the stack pointer lies within the bounds at this offset of the storage at rcx.
.macro if_within bounds, target
    mov %rsp, %rdx
    sub %fs:\bounds(%rcx), %rdx
    cmp %fs:\bounds + 8(%rcx), %rdx
    jb \target
.endm

// See runtime/shadow/bounds.h.
.macro call_on_safe_stack handler
    mov local@gottpoff(%rip), %rcx
    cmpb $0, leaves_own_stack(%rip)
    jne 3f
    if_within LOCAL_STACK, 1f
3:  if_within LOCAL_SIGNAL_STACK, 1f
    mov %fs:LOCAL_SPARE_STACK(%rcx), %rdx
    test %rdx, %rdx
    jz 1f
    movq $0, %fs:LOCAL_SPARE_STACK(%rcx)
    mov %rdx, %rsp
    call \handler
    mov %rsp, %rdx
    mov %rbp, %rsp
    mov local@gottpoff(%rip), %rcx
    mov %rdx, %fs:LOCAL_SPARE_STACK(%rcx)
    jmp 2f
1:  call_here \handler
2:
.endm

.macro call_here handler
    and $-16, %rsp
    call \handler
    mov %rbp, %rsp
.endm

// All that it saves fits in the red zone.
.macro trampoline name, way_to_call, handler
    begin_function \name
    lea -STUB_SCRATCH(%rsp), %rsp
    .cfi_adjust_cfa_offset STUB_SCRATCH
    .irp register, %rax, %rcx, %r11, %r9, %r8, %r10, %rdx, %rsi, %rdi
    save \register
    .endr
    lahf // with seto, much faster than pushf and popf
    seto %al
    save %rax
    save %rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rsp, %rdi
    \way_to_call \handler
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
trampoline probe_trampoline, call_on_safe_stack, on_probe
trampoline trace_trampoline, call_on_safe_stack, on_traced_entry
trampoline syscall_trampoline, call_here, on_syscall

// The layout of `struct intercept`.
#define CALL_AFTER 48
#define CALL_RESULT 112
#define CALL_CALLEE 120
#define CALL_REFERENCE 128
#define CALL_SCRATCH 144
#define CALL_SIZE 168

.macro each_argument action, base, start
    .set position, \start
    .irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9
    \action \register, position, \base
    .set position, position + 8
    .endr
.endm

.macro put register, offset, base
    mov \register, \offset(\base)
.endm

.macro get register, offset, base
    mov \offset(\base), \register
.endm

// A stub jumps here with its node in r10, and in r11 the way on into its function.
    begin_function intercept_trampoline
    sub $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset CALL_SIZE
    each_argument put, %rsp, 0
    mov %rax, CALL_RESULT(%rsp)
    mov %r11, CALL_CALLEE(%rsp)
    mov %r10, CALL_REFERENCE(%rsp)
    mov %rsp, %rdi
    call on_intercept
    test %al, %al
    mov CALL_RESULT(%rsp), %rax
    jz 1f
    each_argument get, %rsp, CALL_AFTER
    mov CALL_AFTER + 48(%rsp), %r10
    mov CALL_AFTER + 56(%rsp), %r11
    .cfi_remember_state
    add $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset -CALL_SIZE
    ret
    .cfi_restore_state
1:  each_argument get, %rsp, 0
    mov CALL_CALLEE(%rsp), %r11
    mov CALL_REFERENCE(%rsp), %r10
    add $CALL_SIZE, %rsp
    .cfi_adjust_cfa_offset -CALL_SIZE
    jmp *%r11
    end_function intercept_trampoline

    begin_function intercept_proceed
    save %rbx
    .cfi_rel_offset %rbx, 0
    mov %rdi, %rbx
    save %rax
    save CALL_SIZE+8(%rbx)
    // The stub looks for the registers that it has kept under its return address.
    mov CALL_SCRATCH(%rbx), %rax
    mov %rax, -32(%rsp)
    mov CALL_SCRATCH + 8(%rbx), %rax
    mov %rax, -24(%rsp)
    each_argument get, %rbx, 0
    mov CALL_REFERENCE(%rbx), %r10
    mov CALL_RESULT(%rbx), %rax
    call *CALL_CALLEE(%rbx)
    mov %rax, CALL_RESULT(%rbx)
    each_argument put, %rbx, CALL_AFTER
    mov %r10, CALL_AFTER + 48(%rbx)
    mov %r11, CALL_AFTER + 56(%rbx)
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    restore %rbx
    .cfi_restore %rbx
    ret
    end_function intercept_proceed

// The result is in memory, at rdi.
    begin_function frame_of_own_caller
    mov (%rsp), %rax
    mov %rax, (%rdi)
    lea 8(%rsp), %rax
    mov %rax, 8(%rdi)
    mov %rbp, 16(%rdi)
    mov %rdi, %rax
    ret
    end_function frame_of_own_caller

    begin_function storage_offset
    movq $local@dtpoff, %rax
    ret
    end_function storage_offset

// A page of the runtime's own code, on which to try whether code may be changed.
    .globl trial_page
    .hidden trial_page
    .p2align 12
trial_page:
    .fill 4096, 1, 0

    .section .note.GNU-stack, "", @progbits
