/* Runs the trials, fits the rates to them, and writes the profile. */
#include <shardbag/plan.h>

#include "base/draft.h"
#include "base/handle.h"
#include "cluster/topology.h"
#include "comm/agreement.h"
#include "run/calibrate/trials.h"
#include "store/output.h"

/* A shared machine slows down for seconds at a time, so all trials are repeated in several
 * passes. */
enum { PASSES = 3 };

static sb_status write_profile(const profile *p, const char *path)
{
    SCOPED_ARENA(scratch);
    json_t *contents = profile_to_json(p);
    span text;
    SB_TRY(json_own(&scratch, contents));
    SB_TRY(json_print(&scratch, contents, JSON_INDENT(2) | JSON_REAL_PRECISION(4), &text));
    return file_replace(path, &text, 1);
}

static sb_status read_options(const sb_calibrate_options *given, int rank,
                              sb_calibrate_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    if (!options->out) {
        return REFUSE("a calibration needs a file for its profile");
    }
    if (rank != 0) {
        return SB_OK;
    }
    SCOPED_ARENA(scratch);
    SB_TRY(output_of_text(&scratch, options->out, &(output){0}));
    return file_check_writable(options->out);
}

sb_status sb_calibrate(sb_context *context, const sb_calibrate_options *options,
                       sb_calibrate_result *result)
{
    SCOPED_ARENA(memory);
    calibration cal = {&memory, .context = context};
    sb_calibrate_options imported;
    sb_calibrate_result outcome = {0};
    profile rates;
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome),
                                   read_options(options, context->rank, &imported))));
    SB_TRY(topology_discover(&memory, context, &cal.cluster));
    for (int pass = 0; pass < PASSES; pass++) {
        SB_TRY(trials_of_steps(&cal));
        SB_TRY(trials_of_wires(&cal));
    }
    SB_TRY(profile_load(NULL, &rates));
    outcome.misfit = profile_fit(cal.observations, cal.count, &rates);
    outcome.measured_near = cal.cluster.rank_count > cal.cluster.node_count;
    outcome.measured_far = cal.cluster.node_count > 1;
    SB_TRY_ALL(context, context->rank == 0 ? write_profile(&rates, imported.out) : SB_OK);
    return STRUCT_EXPORT(result, &outcome);
}
