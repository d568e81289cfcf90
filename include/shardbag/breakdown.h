/* Where the time of a step goes. */
#ifndef SHARDBAG_BREAKDOWN_H
#define SHARDBAG_BREAKDOWN_H

#include <shardbag/types.h>

/* A transfer counts only for the time that a rank spends on it, not while it runs behind work. */
typedef enum sb_phase_id {
    SB_PHASE_READ,        /* making the batch, and validating it */
    SB_PHASE_DEDUPLICATE, /* finding equal bags */
    SB_PHASE_INPUT_DIST,  /* dividing the ids among the shards, and sending them */
    SB_PHASE_POOL,
    SB_PHASE_OUTPUT_DIST, /* the vectors' way to the samples, and their gradients' way back */
    SB_PHASE_DENSE,       /* the dense model, the sum of its gradients, and its update */
    SB_PHASE_UPDATE,      /* of the tables */
    SB_PHASE_WAITING      /* for slower ranks */
} sb_phase_id;

enum { SB_MAX_PHASES = 16 };

/* All are for one step. */
typedef struct sb_phase {
    const char *name;  /* lasts for ever */
    double ms;         /* the mean over the ranks */
    double slowest_ms; /* on the rank that spends most on it */
    double bytes; /* that all ranks together send to others; a sum counts each rank's array once */
    double reserved[2];
} sb_phase;

typedef struct sb_breakdown {
    int64_t phase_count;
    sb_phase phases[SB_MAX_PHASES]; /* by sb_phase_id */
    double step_ms;                 /* the sum of their `ms` */
    double bytes;                   /* and of their bytes */
    double imbalance; /* the busiest rank's time without waiting, over the mean: 1 is even */
    int64_t threads;  /* on each rank */
    double reserved[8];
} sb_breakdown;

#endif
