/* shardbag prepare: parses a job's data into its cache. */
#include "command.h"
#include "progress.h"
#include "summary.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_job_options overrides = job_options_of(given);
    sb_prepare_options options = {.struct_size = sizeof options,
                                  .out = given->texts[FLAG_OUT],
                                  .on_parsed = print_parsed,
                                  .on_warning = print_warning};
    sb_prepare_result result = {.struct_size = sizeof result};
    sb_job *job = NULL;
    sb_status status = sb_context_agree(context, sb_job_load(given->operands[0], &overrides, &job));
    status = status ? status : sb_prepare(context, job, &options, &result);
    if (!status && sb_context_rank(context) == 0) {
        print_row_counts(&result.rows);
        print_cuts(&result.cuts);
    }
    sb_job_destroy(job);
    return status;
}

const command PREPARE_COMMAND = {
    .name = "prepare",
    .summary = "parse a job's data into its cache, ahead of training",
    .description =
        "Parses the job's files that are not yet in its [cache](data.md#the-cache), on any number\n"
        "of ranks. The cache is where `data.cache` says, or else in `DIR`, the folder that "
        "`train`\n"
        "will be given.",
    .example = "mpirun -n 2 shardbag prepare clicks/job.yaml --out run",
    .syntax.operands = {{"JOB", "a job file"}},
    .syntax.flags = {FLAG_OUT, FLAG_SET, FLAG_TIMEOUT},
    .run = run,
};
