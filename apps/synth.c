/* shardbag synth */
#include <stdio.h>

#include "command.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_synth_options options = {.struct_size = sizeof options,
                                .out = given->texts[FLAG_OUT],
                                .samples = given->counts[FLAG_SAMPLES],
                                .seed = (uint64_t)given->counts[FLAG_SEED]};
    bool writes = sb_context_rank(context) == 0;
    sb_status status = sb_context_agree(context, writes ? sb_synth(&options) : SB_OK);
    if (!status && writes) {
        printf("wrote train.csv, eval.csv and job.yaml to %s\n", given->texts[FLAG_OUT]);
    }
    return status;
}

const command SYNTH_COMMAND = {
    .name = "synth",
    .usage = "--out DIR [OPTIONS]",
    .summary = "write a generated click log and its job",
    .details =
        "Writes a learnable click log with sessions to DIR, as train.csv and eval.csv, with\n"
        "a job.yaml that trains on it.",
    .example = "shardbag synth --out clicks --samples 1000000",
    .needed_flag = FLAG_OUT,
    .flags = {FLAG_OUT, FLAG_SAMPLES, FLAG_SEED},
    .run = run,
};
