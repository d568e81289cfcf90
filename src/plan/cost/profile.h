/* The constants of the cost model: how many nanoseconds each unit of work takes. */
#ifndef SB_PLAN_COST_PROFILE_H
#define SB_PLAN_COST_PROFILE_H

#include "format/json.h"

typedef enum rate {
    /* At a sample's home. */
    RATE_PACKED_ID,
    RATE_SEARCHED_BAG,
    RATE_SEARCHED_ID,
    RATE_DEALT_ID,
    RATE_FEATURE,
    RATE_PARCEL,
    RATE_SAMPLE_VECTOR,
    RATE_SAMPLE_FLOAT,
    RATE_PARTIAL_FLOAT,
    /* At a shard's owner. */
    RATE_OWNED_ID,
    RATE_SORTED_ID,
    RATE_ID_FLOAT,
    RATE_BAG_FLOAT,
    RATE_ROW,
    RATE_ROW_FLOAT,
    RATE_MISSED_ROW,
    RATE_MISSED_FLOAT,
    /* Between ranks: near is within a node, and far between nodes. */
    RATE_COLLECTIVE, /* to begin and end one */
    RATE_NEAR_LATENCY,
    RATE_NEAR_MESSAGE, /* each of an exchange after the first */
    RATE_NEAR_BYTE,
    RATE_FAR_LATENCY,
    RATE_FAR_MESSAGE,
    RATE_FAR_BYTE, /* of a node's link, which its ranks share */
    RATE_SUMMED_FLOAT,
    /* In the dense model. */
    RATE_FLOP,
    RATE_MIXED_FLOP, /* under precision: auto */
    RATE_ACTIVATION,
    RATE_PRODUCT,
    RATE_WEIGHT,
    RATE_COUNT
} rate;

typedef struct profile {
    double ns[RATE_COUNT];
} profile;

/* Reads a profile file. Rates that it leaves out, or all for a NULL path, get their defaults. */
sb_status profile_load(const char *path, profile *p);

/* The contents of a profile file. The caller owns the reference. */
json_t *profile_to_json(const profile *p);

#endif
