// DWARF's numbers for the registers that frames are found by.
#ifndef TARE_CFI_REGISTERS_H
#define TARE_CFI_REGISTERS_H

enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7 };

#endif
