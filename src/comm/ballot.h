/* A rank's part in a vote. Ballots merge in any order to the same result, so they can ride on any
 * exchange by which every rank hears from every other, directly or through relays. */
#ifndef SB_COMM_BALLOT_H
#define SB_COMM_BALLOT_H

#include "comm/context.h"

enum { BALLOT_FIGURES = 2 };

/* Apart from the hash, each field of the result is the greatest of all ranks. */
typedef struct ballot {
    uint64_t hash;       /* of what the ranks must have in common */
    uint32_t objection;  /* see below */
    uint32_t arrival_us; /* when it was sent, since the context's last_met; for the meter */
    uint32_t figures[BALLOT_FIGURES]; /* the voter's own */
} ballot;

/* Above these are the failures, of which the lowest rank's is the greatest. */
enum { NO_OBJECTION, HASHES_DIFFER };

static inline void ballot_note_status(ballot *b, const sb_context *context, sb_status local)
{
    b->objection = local ? (uint32_t)(HASHES_DIFFER + context->size - context->rank) : NO_OBJECTION;
}

static inline void ballot_merge(ballot *b, const ballot *other)
{
    uint32_t of_hash = b->hash == other->hash ? NO_OBJECTION : HASHES_DIFFER;
    b->objection = (uint32_t)max64(max64(b->objection, other->objection), of_hash);
    b->arrival_us = (uint32_t)max64(b->arrival_us, other->arrival_us);
    for (int i = 0; i < BALLOT_FIGURES; i++) {
        b->figures[i] = (uint32_t)max64(b->figures[i], other->figures[i]);
    }
}

/* Collective if the result has a failure: all ranks then return that of the lowest rank. Takes over
 * `local`, which the rank's own ballot noted. */
sb_status ballot_conclude(const ballot *result, sb_context *context, sb_status local);

#endif
