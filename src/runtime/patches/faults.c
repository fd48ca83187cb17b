#include "runtime/patches/faults.h"

#include "base/glibc_signals.h"
#include "runtime/fault_entries.h"
#include "runtime/modules.h"
#include "runtime/shadow/bounds.h"

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

#define EACH_FAULT_SIGNAL(number)                                                                  \
    for (const int *number = fault_signals;                                                        \
         number < fault_signals + sizeof fault_signals / sizeof *fault_signals; number++)

// An entry never gets another handler, so one that the program has come to know stays right.
static uintptr_t handlers[FAULT_ENTRIES];

// Only a handler that asks for the context can see an address.
static uintptr_t entry_for(const struct kernel_action *action) {
    if (!(action->flags & SA_SIGINFO) || action->handler < PAGE || is_in_runtime(action->handler))
        return action->handler;
    for (size_t i = 0; i < FAULT_ENTRIES; i++)
        if (COMPARE_AND_SWAP(handlers[i], 0, action->handler) ||
            LOAD(handlers[i]) == action->handler)
            return (uintptr_t)fault_entries + i * FAULT_ENTRY_SIZE;
    return action->handler;
}

static uintptr_t handler_behind(const struct kernel_action *action) {
    size_t entry = (action->handler - (uintptr_t)fault_entries) / FAULT_ENTRY_SIZE;
    return entry < FAULT_ENTRIES ? LOAD(handlers[entry]) : action->handler;
}

static long exchange_action(int number, const struct kernel_action *wanted,
                            struct kernel_action *old) {
    return SYSTEM_CALL(SYS_rt_sigaction, number, wanted, old, sizeof wanted->mask);
}

static bool is_fault_signal(int wanted) {
    EACH_FAULT_SIGNAL (number)
        if (*number == wanted)
            return true;
    return false;
}

// The slow path has no faults, and glibc's own handlers run well on any stack.
static bool handler_matters(int number) {
    return !is_fault_signal(number) && number != GLIBC_CANCEL && number != GLIBC_SET_ID;
}

static bool can_read(const struct kernel_action *action, const struct saved *saved) {
    uintptr_t first = (uintptr_t)action, last = (uintptr_t)&action->mask;
    return (first > (uintptr_t)saved && is_on_own_stack((uintptr_t)saved) &&
            is_on_own_stack(last)) ||
           (is_readable(first) && is_readable(last));
}

void faults_change_action(struct saved *saved) {
    int number = (int)saved->argument[0];
    const struct kernel_action *wanted = (const struct kernel_action *)saved->argument[1];
    struct kernel_action *old = (struct kernel_action *)saved->argument[2], diverted;
    if (handler_matters(number) && wanted && leaves_own_stack &&
        (!can_read(wanted, saved) || wanted->handler >= PAGE))
        STORE(leaves_own_stack, false);
    if (!is_fault_signal(number) || saved->fourth_argument != sizeof diverted.mask ||
        (wanted && !can_read(wanted, saved)))
        return;
    if (wanted) {
        diverted = *wanted;
        diverted.handler = modules_are_patched() ? entry_for(wanted) : wanted->handler;
    }
    saved->performed = true;
    saved->number = (uint64_t)exchange_action(number, wanted ? &diverted : NULL, old);
    if (old && !saved->number)
        old->handler = handler_behind(old);
}

static void replace_handlers(uintptr_t (*replacement)(const struct kernel_action *)) {
    EACH_FAULT_SIGNAL (number) {
        struct kernel_action action = {0};
        exchange_action(*number, NULL, &action);
        uintptr_t handler = replacement(&action);
        if (handler != action.handler) {
            action.handler = handler;
            exchange_action(*number, &action, NULL);
        }
    }
}

static bool handles_other_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action action = {0};
        if (handler_matters(number) && exchange_action(number, NULL, &action) == 0 &&
            action.handler >= PAGE)
            return true;
    }
    return false;
}

// Without libc's probes, the program could ask for its handler and be told an entry.
void faults_divert(void) {
    leaves_own_stack = runtime.signal_return && !handles_other_signals();
    if (runtime.signal_return)
        replace_handlers(entry_for);
}

void faults_restore(void) {
    if (LOAD(*handlers))
        replace_handlers(handler_behind);
}

static bool is_overwritten(const struct plan *plan, const struct plan_origin *origin) {
    const struct plan_origin *origins = PLAN_TABLE(plan, origins);
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    uint32_t size =
        origin + 1 < origins + plan->origins.count ? origin[1].offset - origin->offset : 1;
    for (uint32_t count = plan->patches.count; count > 1; count -= count / 2)
        if (patch[count / 2].address < origin->address + size)
            patch += count / 2;
    return patch->address < origin->address + size &&
           patch->address + patch->size > origin->address;
}

// The original of the instruction whose copy lies at an address, or 0.
static uintptr_t original_of(uintptr_t copy, bool only_if_intact) {
    uintptr_t module;
    const struct plan *plan = modules_plan_at(copy, &module);
    if (!plan || copy - (uintptr_t)PLAN_TABLE(plan, code) >= plan->code.count)
        return 0;
    const struct plan_origin *origin = origin_at(plan, copy - (uintptr_t)plan);
    return origin && origin->resumes && origin->offset == copy - (uintptr_t)plan &&
                   !(only_if_intact && is_overwritten(plan, origin))
               ? module + origin->address
               : 0;
}

// A handler that emulates the instruction must find its bytes. Where a patch has taken those, it is
// shown the copy, unless the memory is not mapped at all and so there is nothing to emulate.
uintptr_t on_fault(uint32_t entry, siginfo_t *fault, ucontext_t *context,
                   struct signal_frame *frame) {
    bool is_from_kernel = context == &frame->context && fault->si_code > 0;
    uintptr_t copy = is_from_kernel ? *interrupted_address(context) : 0;
    uintptr_t original =
        copy ? original_of(copy, fault->si_signo != SIGSEGV || fault->si_code != SEGV_MAPERR) : 0;
    if (original) {
        spare_words(context)[0] = *interrupted_address(context) = original;
        spare_words(context)[1] = copy;
        frame->return_address = (uintptr_t)return_from_fault;
        if ((uintptr_t)fault->si_addr == copy)
            fault->si_addr = (void *)original;
    }
    return LOAD(handlers[entry]);
}

// The handler may have chosen another instruction, and the probes may have gone or changed.
void on_fault_handled(ucontext_t *context) {
    uintptr_t *address = interrupted_address(context), *kept = spare_words(context);
    if (!modules_are_patched())
        return;
    if (*address == kept[0] && original_of(kept[1], false) == *address)
        *address = kept[1];
    else
        modules_move_in(address);
}
