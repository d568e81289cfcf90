/* Collections of random tables, each with its single-process reference. */
#ifndef SB_TESTS_DRAWN_H
#define SB_TESTS_DRAWN_H

#include "ranks/world.h"
#include "support/reference.h"

/* The tables read some of these. */
enum { DRAWN_FEATURE_COUNT = 5 };
extern const char *const DRAWN_FEATURES[DRAWN_FEATURE_COUNT];

typedef struct drawn_case {
    dice dice;
    sb_table *tables;
    sb_collection *collection;
    reference reference; /* with the same starting weights */
} drawn_case;

/* A round of cases has each combination of an optimizer, a kernel set and a dedup mode. Their
 * tables are of every kind and sharding. */
void for_drawn_cases(int rounds, void (*run)(drawn_case *));

/* Whether this rank's shards agree with the reference. */
bool has_weights_of(const sb_collection *c, const reference *r, double tolerance);

#endif
