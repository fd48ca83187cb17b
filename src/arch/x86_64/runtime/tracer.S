// For a tracer's system calls. libc's code would not do, since probes change it.
    .text
    .globl call_for_tracer, call_for_tracer_end, tare_runtime_system_call
    .hidden call_for_tracer, call_for_tracer_end
    .type call_for_tracer, @function
    .type tare_runtime_system_call, @function
call_for_tracer:
    .cfi_startproc
    mov %r8, %rax
    mov %rcx, %r10
    xor %r8d, %r8d
    xor %r9d, %r9d
tare_runtime_system_call:
    syscall
    ret
call_for_tracer_end:
    .cfi_endproc
    .size call_for_tracer, . - call_for_tracer
    .size tare_runtime_system_call, . - tare_runtime_system_call

    .section .note.GNU-stack, "", @progbits
