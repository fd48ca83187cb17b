// What the planner knows of functions by their names.
#ifndef TARE_CODE_KNOWN_NAMES_H
#define TARE_CODE_KNOWN_NAMES_H

#include <stdbool.h>

// What the compiler's start files add to every program.
bool is_start_up_code(const char *symbol);

bool is_cold_part(const char *symbol);
bool returns_twice(const char *symbol);
bool loads_modules(const char *symbol);

// It copies or compares the bytes that one of its first two arguments points to.
bool reads_its_arguments(const char *symbol);

// Code of a virtual machine, which a relative jump to a stub would not survive.
bool is_copied_at_run_time(const char *symbol);

// Why it must not be probed, or NULL.
const char *why_untouchable(const char *symbol);

// In the C runtime: too short to be worth a probe, or exported only for its own use.
bool is_left_out(const char *symbol);

#endif
