/* libshardbag: sharded embedding tables and recommendation models over MPI.
 *
 * These rules hold for every function.
 *
 * Errors. A function that can fail returns an sb_status (shardbag/status.h). After a failure, a
 * handle that it was to make is NULL, and the handles that it was given are still usable, unless
 * the code is SB_ERROR_COMMUNICATION. The library never prints, exits or initialises MPI.
 *
 * Ranks. A local function waits for no other rank. A collective one is called by all ranks of its
 * context, in the same order, and returns the same status on all of them. Ranks that are in
 * different calls, or differ in tables or options that they must share, all get an error that says
 * what differs.
 *
 * Ownership. Arguments are borrowed for the call, unless the function says otherwise. The caller
 * owns each handle that a function makes, until it passes it to the matching destroy. A pointer
 * may be NULL only where that is stated.
 *
 * Threads. A context, with everything made from it, serves one thread at a time, and under MPI that
 * thread must be one that may call it. Callbacks run on it, and what they are given lasts until
 * they return. Batches, jobs, statuses and scorers belong to no context, and their headers have
 * their rules. The library keeps nothing outside the handles but the names of frames.
 *
 * Growth. Later releases only add to this interface. A struct that starts with struct_size may gain
 * fields at its end: zero it, set struct_size to its sizeof, and fill in what you need, since zero
 * selects a field's default. Do the same for a struct that a function fills in. A struct that a
 * callback is given may gain fields too, room that is `reserved` may be put to use, and an enum may
 * gain values.
 *
 * Other languages. No call needs a macro. An enum is an int, a bool is one byte, a handle or status
 * is a pointer, and a text is UTF-8 that ends in a zero byte. sb_context_create_fortran takes a
 * communicator as an integer, whichever MPI it is from. */
#ifndef SHARDBAG_H
#define SHARDBAG_H

#include <shardbag/batch.h>
#include <shardbag/breakdown.h>
#include <shardbag/collection.h>
#include <shardbag/context.h>
#include <shardbag/evaluate.h>
#include <shardbag/frame.h>
#include <shardbag/job.h>
#include <shardbag/lookup.h>
#include <shardbag/metrics.h>
#include <shardbag/model.h>
#include <shardbag/plan.h>
#include <shardbag/platform.h>
#include <shardbag/prepare.h>
#include <shardbag/replay.h>
#include <shardbag/scorer.h>
#include <shardbag/scores.h>
#include <shardbag/state.h>
#include <shardbag/status.h>
#include <shardbag/suggestion.h>
#include <shardbag/synth.h>
#include <shardbag/table.h>
#include <shardbag/train.h>
#include <shardbag/transport.h>
#include <shardbag/types.h>

#endif
