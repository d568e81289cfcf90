/* shardbag calibrate: measures the rates of the planner's cost model. */
#include <stdio.h>

#include "command.h"

#define DEFAULT_PROFILE "profile.json"

static sb_status run(sb_context *context, const arguments *given)
{
    const char *out = given->texts[FLAG_OUT_FILE];
    sb_calibrate_options options = {.struct_size = sizeof options,
                                    .out = out ? out : DEFAULT_PROFILE};
    sb_calibrate_result result = {.struct_size = sizeof result};
    sb_status status = sb_calibrate(context, &options, &result);
    if (!status && sb_context_rank(context) == 0) {
        printf("wrote %s; the model meets its trials to within %.0f%% on average\n", options.out,
               100 * result.misfit);
        if (!result.measured_near) {
            printf(
                "the link within a node keeps its default: measuring it needs two ranks there\n");
        }
        if (!result.measured_far) {
            printf("the link between nodes keeps its default: measuring it needs two nodes\n");
        }
    }
    return status;
}

const command CALIBRATE_COMMAND = {
    .name = "calibrate",
    .summary = "measure this cluster's rates for the planner",
    .description =
        "[Times small steps and exchanges](planning.md#calibration) for about ten seconds, and\n"
        "writes a profile for `--profile`, by default to `" DEFAULT_PROFILE "`. Launch it as\n"
        "you will launch the job, with nothing else running.",
    .example = "mpirun -n 8 shardbag calibrate --out profile.json",
    .syntax.flags = {FLAG_OUT_FILE, FLAG_THREADS, FLAG_TIMEOUT},
    .run = run,
};
