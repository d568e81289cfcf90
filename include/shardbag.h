/* libshardbag: sharded embedding tables and recommendation models over MPI.
 *
 * These rules hold for every function:
 * - A function that can fail returns an sb_status (shardbag/status.h).
 * - A collective function is called by all ranks of its context, in the same order, and returns
 *   the same status on all of them. Ranks that are in different calls, or pass different tables or
 *   options, all get an error that says what differs.
 * - A struct that starts with struct_size may gain fields. Zero it, set struct_size to its sizeof,
 *   and fill in what you need: zero selects a field's default.
 * - Arguments are borrowed for the call unless the function says otherwise.
 * - A context, with everything made from it, serves one thread at a time.
 * - The library does not print, exit, or initialise MPI. */
#ifndef SHARDBAG_H
#define SHARDBAG_H

#include <shardbag/batch.h>
#include <shardbag/breakdown.h>
#include <shardbag/collection.h>
#include <shardbag/context.h>
#include <shardbag/init.h>
#include <shardbag/job.h>
#include <shardbag/model.h>
#include <shardbag/plan.h>
#include <shardbag/prepare.h>
#include <shardbag/replay.h>
#include <shardbag/scorer.h>
#include <shardbag/status.h>
#include <shardbag/synth.h>
#include <shardbag/table.h>
#include <shardbag/train.h>
#include <shardbag/types.h>

#endif
