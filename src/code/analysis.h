// All that is known of a module whatever the options, so that one analysis serves all its plans.
#ifndef TARE_CODE_ANALYSIS_H
#define TARE_CODE_ANALYSIS_H

struct code;

// The quick part, on an open image: the chunks with their names, and the relocations.
void code_outline(struct code *code);

// The rest. It reads DWARF where the image has debug files.
void code_analyse(struct code *code);

// What stands for that, such as a cache.
typedef void analyser(struct code *code);

#endif
