/* A roll call is a vote with an exchange of its own. It always has the same size, so ranks that are
 * in different calls still meet in it, and can be told so.
 *
 * Each rank may add a note for each other. That is how a lookup's counts travel. */
#ifndef SB_COMM_ROLL_CALL_H
#define SB_COMM_ROLL_CALL_H

#include "comm/passage.h"

typedef struct roll_note {
    uint32_t block_words; /* of what the sender has for the receiver in the next exchange */
    uint32_t sample_count;
} roll_note;

/* A context has one. The notes that have arrived last until the next roll call. */
typedef struct roll {
    passage passage;
    roll_note *sent;     /* for each rank */
    roll_note *received; /* from each rank */
} roll;

/* Local, once the context knows its nodes. */
sb_status roll_init(sb_context *context);

/* Collective. Replaces the ballot by the result. */
sb_status roll_call(sb_context *context, ballot *b);

/* The notes that one of this relay's homes has sent to the ranks of this node, by their places. */
static inline const roll_note *roll_relayed_notes(const roll *r, int home)
{
    return exchange_block(r->passage.at[HOME], OWNER, home);
}

#endif
