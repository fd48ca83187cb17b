// Functions whose first five bytes hold a call, direct or not. The callee must see the return
// address that it always saw.
// calls: return_address 600
// exit: 0
// path: main;call_first;return_address 100
// path: main;push_then_call;return_address 100
// path: main;push_then_indirect;return_address 100
// path: main;call_twice;return_address 200
// path: main;only_a_call;return_address 100
#include "parts/assembly.h"
#include "parts/case.h"

typedef char *getter(void);

getter return_address, call_first, push_then_call;
char *push_then_indirect(getter *callee);
char *call_twice(getter *callee);
char *only_a_call(getter *callee);

#define PUSH "push %rcx; .cfi_adjust_cfa_offset 8; "
#define POP "pop %rcx; .cfi_adjust_cfa_offset -8; "

ASSEMBLY_FUNCTION(return_address, "mov (%rsp), %rax; ret");
ASSEMBLY_FUNCTION(call_first, "call return_address; ret");
ASSEMBLY_FUNCTION(push_then_call, PUSH "call return_address; " POP "ret");
ASSEMBLY_FUNCTION(push_then_indirect, PUSH "call *%rdi; " POP "ret");
ASSEMBLY_FUNCTION(call_twice, PUSH "call *%rdi; call *%rdi; " POP "ret");
ASSEMBLY_FUNCTION(only_a_call, "call *%rdi; ret");

int main(void) {
    for (int i = 0; i < 100; i++) {
        CHECK(call_first() == (char *)call_first + 5);
        CHECK(push_then_call() == (char *)push_then_call + 6);
        CHECK(push_then_indirect(return_address) == (char *)push_then_indirect + 3);
        CHECK(call_twice(return_address) == (char *)call_twice + 5);
        CHECK(only_a_call(return_address) == (char *)only_a_call + 2);
    }
    return 0;
}
