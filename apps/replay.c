/* shardbag replay: runs a recording, to check or to time it. */
#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "progress.h"

static void print_times(const sb_context *context, const sb_replay_result *result)
{
    const sb_breakdown *b = &result->breakdown;
    printf("{\"step_ms\": %.4f, \"samples_per_s\": %.0f, \"validate_ms\": %.4f, "
           "\"predicted_ms\": %.4f, \"ranks\": %d, \"threads\": %" PRId64 ", \"kernels\": \"%s\", ",
           result->step_ms, result->samples_per_s, result->validate_ms, result->predicted_ms,
           sb_context_size(context), b->threads, sb_context_kernels(context));
    if (result->precision) {
        printf("\"precision\": \"%s\", ", result->precision);
    }
    printf("\"phases\": {");
    for (const sb_phase *p = b->phases; p < b->phases + b->phase_count; p++) {
        printf("%s\"%s\": {\"ms\": %.4f, \"slowest_ms\": %.4f, \"bytes\": %.0f}",
               p > b->phases ? ", " : "", p->name, p->ms, p->slowest_ms, p->bytes);
    }
    printf("}, \"bytes\": %.0f, \"imbalance\": %.4f}\n", b->bytes, b->imbalance);
}

static void print_result(const sb_context *context, const sb_replay_options *options,
                         const sb_replay_result *result)
{
    if (options->time) {
        print_times(context, result);
    } else if (options->check) {
        printf("replayed %" PRId64 " steps; all %" PRId64 " values are as expected\n",
               result->steps, result->values_checked);
    } else {
        printf("replayed %" PRId64 " steps\n", result->steps);
    }
}

static sb_status run(sb_context *context, const arguments *given)
{
    sb_job_options overrides = job_options_of(given);
    sb_replay_options options = {.struct_size = sizeof options,
                                 .recording = given->operands[0],
                                 .job = &overrides,
                                 .out = given->texts[FLAG_OUT],
                                 .check = given->switches[FLAG_CHECK],
                                 .time = given->switches[FLAG_TIME],
                                 .model = given->switches[FLAG_MODEL],
                                 .expand = given->switches[FLAG_EXPAND],
                                 .profile = given->texts[FLAG_PROFILE],
                                 .plan = given->texts[FLAG_PLAN],
                                 .trace = given->texts[FLAG_TRACE],
                                 .on_warning = print_warning,
                                 .dedup = given->dedup};
    sb_replay_result result = {.struct_size = sizeof result};
    sb_status status = sb_replay(context, &options, &result);
    if (!status && sb_context_rank(context) == 0) {
        print_result(context, &options, &result);
    }
    return status;
}

const command REPLAY_COMMAND = {
    .name = "replay",
    .summary = "run recorded batches, as a regression test or a benchmark",
    .description =
        "[Runs the steps](recordings.md#replaying) in a recording's folder, on any number of\n"
        "ranks. `--out` writes the output for each part of each batch, and the final weights.",
    .example = "mpirun -n 3 shardbag replay recording --check --sharding row_wise",
    .syntax.operands = {{"RECORDING", "a recording's folder"}},
    .syntax.flags = {FLAG_OUT, FLAG_CHECK, FLAG_TIME, FLAG_MODEL, FLAG_EXPAND, FLAG_DEDUP,
                     FLAG_SHARDING, FLAG_PLAN, FLAG_PROFILE, FLAG_SET, FLAG_THREADS, FLAG_TRACE,
                     FLAG_TIMEOUT},
    .run = run,
};
