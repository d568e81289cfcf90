/* Generated click logs, to try the product without data. */
#ifndef SHARDBAG_SYNTH_H
#define SHARDBAG_SYNTH_H

#include <shardbag/job.h>

typedef struct sb_synth_options {
    size_t struct_size;
    const char *out; /* the folder for train.csv, eval.csv and job.yaml */
    int64_t samples; /* rows of train.csv; default 200,000. eval.csv gets a tenth as many */
    uint64_t seed;
    const sb_job *like; /* a job whose columns, bag sizes and model to take over, or NULL */
} sb_synth_options;

/* Local, and needs no MPI_Init. Writes a learnable click log, and its job. It replaces its own
 * earlier output, and refuses to replace any other file. */
SB_API sb_status sb_synth(const sb_synth_options *options);

#endif
