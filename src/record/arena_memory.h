// The memory behind the arena, the threads' tables and the meters: a file in memory, or else as
// protocol/arena_segment.h says. Offsets count from the arena's start.
#ifndef TARE_RECORD_ARENA_MEMORY_H
#define TARE_RECORD_ARENA_MEMORY_H

#include "record/recorder.h"

// Takes an empty file for the arena, in place of one that nothing has used yet.
bool recorder_use_arena(struct recorder *recorder, int file, struct error *error);
void recorder_close_arena(struct recorder *recorder);

// A part beyond the arena, which is made if need be; or NULL.
void *arena_map_part(const struct recorder *recorder, uint64_t offset, size_t size);
void arena_unmap_part(const struct recorder *recorder, void *part, size_t size);

// Frees a part's pages, so that it reads as zeroes.
void arena_discard_part(const struct recorder *recorder, uint64_t offset, size_t size);

#endif
