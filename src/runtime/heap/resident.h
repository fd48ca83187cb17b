// Leaves a process's peak resident size for the recorder, which cannot read it after the end.
#ifndef TARE_RUNTIME_HEAP_RESIDENT_H
#define TARE_RUNTIME_HEAP_RESIDENT_H

// Before exit or exec. It does nothing where reading might break a sandbox's rules.
void resident_note_peak(void);

#endif
