// How the kernel words its reports of faults on this processor.
#ifndef TARE_PROCESS_FAULT_REPORTS_H
#define TARE_PROCESS_FAULT_REPORTS_H

#include <signal.h>

// What follows "NAME[TID]". The instruction's address comes after the next " ip".
static const struct fault_report {
    const char *words;
    int signal;
} fault_reports[] = {
    {": segfault at", SIGSEGV},      {" general protection", SIGSEGV},
    {" trap divide error", SIGFPE},  {" trap invalid opcode", SIGILL},
    {" trap stack segment", SIGBUS}, {" trap int3", SIGTRAP},
};

#endif
