/* shardbag synth: generates a click log and its job. */
#include <stdio.h>

#include "command.h"

static sb_status run(const arguments *given)
{
    sb_job *like = NULL;
    sb_status status =
        given->texts[FLAG_LIKE] ? sb_job_load(given->texts[FLAG_LIKE], NULL, &like) : SB_OK;
    sb_synth_options options = {.struct_size = sizeof options,
                                .out = given->texts[FLAG_OUT],
                                .samples = given->counts[FLAG_SAMPLES],
                                .seed = (uint64_t)given->counts[FLAG_SEED],
                                .like = like};
    status = status ? status : sb_synth(&options);
    if (!status) {
        printf("wrote train.csv, eval.csv and job.yaml to %s\n", options.out);
    }
    sb_job_destroy(like);
    return status;
}

const command SYNTH_COMMAND = {
    .name = "synth",
    .summary = "write a generated click log and its job",
    .description =
        "Writes a learnable click log with sessions to `DIR`, as `train.csv` and `eval.csv`, with\n"
        "a `job.yaml` that trains on it. It replaces only files that it has generated itself.",
    .example = "shardbag synth --out clicks --samples 1000000",
    .syntax.required_flag = FLAG_OUT,
    .syntax.flags = {FLAG_OUT, FLAG_LIKE, FLAG_SAMPLES, FLAG_SEED},
    .run_alone = run,
};
