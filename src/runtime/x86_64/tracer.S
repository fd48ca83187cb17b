// For a tracer's system calls. libc's code would not do, since probes change it.
    .text
    .globl tare_runtime_system_call
    .type tare_runtime_system_call, @function
tare_runtime_system_call:
    syscall
    ret
    .size tare_runtime_system_call, . - tare_runtime_system_call

    .section .note.GNU-stack, "", @progbits
