/* Ranks agree on a status, on the call that they are in, and on what they were given. */
#ifndef SB_COMM_AGREEMENT_H
#define SB_COMM_AGREEMENT_H

#include "comm/ballot.h"
#include "comm/collective.h"
#include "format/json.h"

/* Does local work, and then goes on only if it succeeded on every rank. */
#define SB_TRY_ALL(context, call) SB_TRY(sb_context_agree(context, call))

/* Arguments that all ranks must share. Ranks compare the hash, and build the document only to say
 * what differs, so a call that is in order allocates nothing. */
typedef struct shared_arguments {
    const char *what; /* completes "the ranks have different" */
    uint64_t hash;
    json_t *(*to_json)(const void *subject);
    const void *subject;
} shared_arguments;

/* A public collective function, and what it works on. */
typedef struct call {
    const char *name;
    int64_t collection; /* from 1, in the order in which the context made them, or 0 */
    int64_t lookup;     /* from 1, in the order in which the collection began them, or 0 */
    const shared_arguments *arguments; /* or NULL */
} call;

/* sb_context_agree, as the first exchange of a public function. In the same roll call, it also
 * fails unless all ranks are in that call: their next exchanges would not match. */
sb_status comm_enter(sb_context *context, call entered, sb_status local);

/* The same roll call also merges the ballot's figures, and delivers the notes of the context's
 * roll. */
sb_status comm_enter_with(sb_context *context, call entered, sb_status local, ballot *b);

/* Fails on all ranks unless all pass equal documents, and says where the first rank that differs
 * from rank 0 does so. `what` completes "the ranks have different". Takes over the reference to
 * `facts`, which is NULL if it could not be built. */
sb_status comm_require_same(sb_context *context, const char *what, json_t *facts);

#endif
