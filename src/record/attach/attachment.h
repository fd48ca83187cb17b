// The processes that one recording attaches to: those that were named and, with --children, their
// descendants. Probes follow most new ones through fork and exec, and a search finds the rest.
#ifndef TARE_RECORD_ATTACH_ATTACHMENT_H
#define TARE_RECORD_ATTACH_ATTACHMENT_H

#include "record/attach/descendants.h"
#include "record/recorder.h"

struct attachment {
    struct recorder *recorder;
    pid_t command; // tare's own, which may be a descendant too
    descendants_t descendants;
    struct map progress; // a process and its program, to how far we have got with it
    VEC(struct error) refusals;
    size_t attached;
    uint64_t next_search_ns;
};

// Attaches to all that are there, and starts the recording. Those that refuse are named, and it
// fails only if all do. This takes the recorder's lock itself.
bool attachment_begin(struct attachment *attachment, struct recorder *recorder,
                      struct error *error);

// Now and then, attaches to the descendants that probes could not follow. This needs the lock, and
// may let go of it for a while.
void attachment_update(struct attachment *attachment);

// Takes out the probes that a recorder left when it died.
bool attachment_clean_up(const struct record_options *options, const char *runtime_path,
                         struct error *error);

#endif
