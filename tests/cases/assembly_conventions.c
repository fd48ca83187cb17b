// Hand-written functions that pass the carry flag, run on into their neighbour, share its tail,
// pop their arguments and call the next instruction to learn its address.
// exit: 0
// calls: uses_carry 100
// calls: pushes_argument 100
// path: main;checkpoint 100
#include "parts/assembly.h"
#include "parts/case.h"

long uses_carry(long a, long b);
long runs_on(long value);
long shares_tail(long value);
long pushes_argument(long value);
char *own_address(void);

ASSEMBLY_FUNCTION(returns_carry, "mov %rdi, %rax; cmp %rsi, %rax; ret");
ASSEMBLY_FUNCTION(takes_carry, "mov $10, %eax; adc $0, %rax; ret");
ASSEMBLY_FUNCTION(uses_carry, "mov $0, %edx; call returns_carry; call takes_carry; ret");
ASSEMBLY_FUNCTION(runs_on, "add $1000, %rdi; add $1000, %rdi");
ASSEMBLY_FUNCTION(neighbour, "inc %rdi; .Ltail: lea 500(%rdi), %rax; ret");
ASSEMBLY_FUNCTION(shares_tail, "add $3000, %rdi; jmp .Ltail");
ASSEMBLY_FUNCTION(pops_argument, "mov 8(%rsp), %rax; add $4000, %rax; ret $8");
ASSEMBLY_FUNCTION(pushes_argument, "add $1, %rdi; push %rdi; call pops_argument; ret");
ASSEMBLY_FUNCTION(own_address, "call 1f; 1: pop %rax; sub $5, %rax; ret");

static volatile long steps;

NOINLINE void checkpoint(void) {
    steps++;
}

int main(void) {
    for (long i = 0; i < 100; i++) {
        CHECK(uses_carry(i, 50) == 10 + (i < 50));
        CHECK(runs_on(i) == i + 2501 && shares_tail(i) == i + 3500);
        CHECK(pushes_argument(i) == i + 4001);
        CHECK(own_address() == (char *)own_address);
        checkpoint();
    }
    return 0;
}
