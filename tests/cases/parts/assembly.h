// Defines a function in assembly, with unwind information and padding after it.
#define ASSEMBLY_FUNCTION(name, body)                                                              \
    __asm__(".text\n.p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name              \
            ":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name               \
            "\n.p2align 4\n")
