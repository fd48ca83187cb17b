// What an address of code says of the frame that runs there: whose it is, where it begins, and
// which slots it has filled.
#ifndef TARE_RUNTIME_SHADOW_CALL_SITES_H
#define TARE_RUNTIME_SHADOW_CALL_SITES_H

#include "protocol/plan.h"
#include "runtime/runtime.h"

struct call_site {
    uint32_t function; // 0 for code without probes
    int32_t offset;    // these three are as in struct return_rule
    uint16_t saved_frame;
    uint16_t depth; // and these two as in struct plan_range
    uint8_t base;
    bool has_own_slot;
    bool is_at_depth : 1; // the function has filled the slot of this call
    bool has_stub : 1;    // or a stub has copied its own slot there
    bool is_ours : 1;     // the runtime's code, which may have changed stacks
};

// For a return address. Its base is RETURN_UNKNOWN if no call ends there.
struct call_site call_site_at(uintptr_t address);

// The same, but quicker for a call that is at its function's depth, which is all that it then says.
struct call_site call_site_briefly(uintptr_t address);

// For a frame that was interrupted, perhaps in a stub. That is then undone in `frame`.
struct call_site interrupted_site(struct machine_frame *frame);

// The return addresses whose slots hold their callers' nodes, for the stubs; see TRUSTED_RETURNS.
extern uintptr_t trusted_returns[TRUSTED_RETURNS] __attribute__((visibility("hidden")));

// When code has been unmapped.
void call_sites_forget(void);

// Whether one begins at the address.
bool is_probed_function(uintptr_t address);

#endif
