// The few string functions that the runtime and its compiler call.

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
function memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
end memcpy

function memset
    xchg %rsi, %rdi
    mov %edi, %eax
    mov %rsi, %rdi
    mov %rdx, %rcx
    rep stosb
    mov %rsi, %rax
end memset

// Stops at the first difference, so it also compares a string with a prefix.
function memcmp
    xor %eax, %eax
    xor %ecx, %ecx
1:  cmp %rcx, %rdx
    je 2f
    movzbl (%rdi, %rcx), %eax
    movzbl (%rsi, %rcx), %r8d
    inc %rcx
    sub %r8d, %eax
    jz 1b
2:
end memcmp

function strlen
    mov $-1, %rax
1:  inc %rax
    cmpb $0, (%rdi, %rax)
    jne 1b
end strlen

    .section .note.GNU-stack, "", @progbits
