/* rowwise_adagrad on tables that are cut by columns. It needs the mean square of a whole row's
 * gradient, so the shards that share rows tell each other their sums of squares, in one exchange
 * for all tables. They have received the same ids, and so list the same rows in the same order. */
#ifndef SB_EMBED_UPDATE_STRIPS_H
#define SB_EMBED_UPDATE_STRIPS_H

#include "embed/update/update.h"

typedef struct owned_strip {
    owned_shard *shard;
    float whole_dim;
    row_gradients work;
    float *squares; /* for each touched row */
} owned_strip;

/* One strip's squares on their way to another, or to itself. */
typedef struct strip_link {
    int peer;
    int64_t strip; /* the one on this rank, among the items */
} strip_link;

typedef struct strips {
    bool are_in_plan; /* on any rank */
    owned_strip *items;
    int64_t count;
    strip_link *links[2]; /* out from HOME, and in at OWNER, in an order that all ranks share */
    int64_t link_counts[2];
    exchange squares;
} strips;

/* Local. `s` starts as zero. */
sb_status strips_init(arena *memory, sb_context *context, const plan *p, const owner *o, strips *s);

/* Local, after update_reserve. Makes room for strips_update, so that only communication can fail
 * there. */
sb_status strips_reserve(arena *memory, strips *s);

/* Collective if the plan has such strips. */
sb_status strips_update(arena *memory, strips *s, updater u);

#endif
