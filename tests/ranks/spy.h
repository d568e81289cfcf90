/* A transport that passes its calls on to the world's, counts them, and can block or stall. */
#ifndef SB_TESTS_SPY_H
#define SB_TESTS_SPY_H

#include "ranks/world.h"

typedef struct spy {
    sb_transport inner;
    bool blocks; /* each collective is complete when its function returns */
    /* The collective of this number, from 1, completes but is reported pending for ever. */
    int64_t stalls_at;
    bool has_stalled;

    int64_t begun;
    int64_t exchanges;       /* those of them that are all-to-all-v */
    int64_t latest_exchange; /* its number among all the collectives */
    int64_t sent_words;
    const node_map *nodes; /* for the next, or NULL */
    int64_t words_between_nodes;
    /* What the latest all-reduce or all-to-all-v was given to receive into. */
    char *received;
    size_t received_bytes;
    int destroy_calls;
    bool was_broken;
} spy;

/* Sets `inner`, and returns the spy's own table. */
sb_transport spy_table(spy *s);

/* Collective. A context on the spy, with default options, that lasts to the end of the test. */
sb_context *new_spied_context(spy *s);

/* The same on a table from spy_table, which the caller may have changed. */
sb_context *new_context_on(sb_transport table);

#endif
