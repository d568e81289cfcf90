/* The limits on tables and optimizers, which job files and library callers share. */
#ifndef SB_JOB_LIMITS_H
#define SB_JOB_LIMITS_H

#include <stdint.h>

/* The range of a scale or a learning rate, well within that of floats. */
#define LEAST_REAL 1e-30
#define MOST_REAL 1e30

#define MAX_BAG_SIZE 1e9
#define MAX_ROWS (INT64_C(1) << 40)
/* A row's last step is stored in 32 bits. */
enum { MAX_STEPS = INT32_MAX };
enum { MAX_BUCKETS = 1024 }; /* the rows of a table with ids: quantile */
enum { MAX_DIM = 65536, MAX_TABLE_FEATURES = 16384, MAX_WIDTH = 1 << 24, MAX_RANKS = 65536 };

#endif
