/* sb_replay: runs a recording once through and writes or checks its results, or times it. */
#include <sys/stat.h>

#include "base/claim.h"
#include "base/folder.h"
#include "base/handle.h"
#include "cluster/topology.h"
#include "comm/warner.h"
#include "job/fields.h"
#include "job/optimizer.h"
#include "run/outline.h"
#include "run/replay/timing.h"
#include "step/trace.h"
#include "store/output.h"
#include "store/weights.h"

typedef struct replay {
    sb_context *context;
    sb_replay_options options;
    const char *expected; /* the folder */
    recording recording;
    table_set tables;
    network network;
    slice_list weights;
    trace trace;
    warner warner;
    comparison comparison;
    claim *out_claim; /* on rank 0, with `out` */
} replay;

/* The output files have the same names as a recording's parts and its expected results. */
static sb_status check_out(const sb_replay_options *options, const char *expected)
{
    bool holds_recording = false;
    SB_TRY(recording_is_in(options->out, &holds_recording));
    if (holds_recording) {
        return REFUSE("%s: the output would replace a recording's batches; choose another folder",
                      options->out);
    }
    if (options->check && paths_are_one(options->out, expected)) {
        return REFUSE(
            "%s: the output would replace what it is checked against; choose another folder",
            options->out);
    }
    return SB_OK;
}

static sb_status spare_options(const output *o, const sb_replay_options *options)
{
    SB_TRY(output_spare_file(o, options->plan, "the plan"));
    return output_spare_file(o, options->profile, "the profile");
}

/* Refuses to replace a file of `folder`, whether by the trace or by an output of the same name that
 * is a link to it. */
static sb_status spare_folder(const output *trace_file, const char *out, const char *folder,
                              const sb_replay_options *options)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, folder, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        const char *path = NULL;
        output namesake = {0};
        bool is_written = out && strcmp(names[i], JOB_FILE) != 0;
        SB_TRY(path_join(&scratch, folder, names[i], &path));
        SB_TRY(is_written ? output_in_folder(&scratch, out, names[i], &namesake) : SB_OK);
        SB_TRY(output_spare_file(trace_file, path, "a file of the recording"));
        SB_TRY(output_spare_file(&namesake, path, "a file of the recording"));
        SB_TRY(spare_options(&namesake, options));
    }
    return SB_OK;
}

/* Without --check, --out may be expected/: that is how the expected results are made. */
static sb_status check_outputs(const replay *r)
{
    SCOPED_ARENA(scratch);
    const sb_replay_options *options = &r->options;
    output trace_file;
    SB_TRY(options->out ? check_out(options, r->expected) : SB_OK);
    SB_TRY(output_of_text(&scratch, options->trace, &trace_file));
    SB_TRY(spare_options(&trace_file, options));
    SB_TRY(spare_folder(&trace_file, options->out, options->recording, options));
    return spare_folder(&trace_file, options->check ? options->out : NULL, r->expected, options);
}

static sb_status read_options(arena *memory, sb_context *context, const sb_replay_options *given,
                              replay *r)
{
    const sb_replay_options *options = &r->options;
    SB_TRY(STRUCT_IMPORT(&r->options, given));
    if (!options->recording) {
        return REFUSE("a replay needs a recording");
    }
    if (options->time && (options->out || options->check)) {
        return REFUSE("--time repeats steps, so it excludes --out and --check; run them apart");
    }
    SB_TRY(dedup_check_mode(options->dedup));
    r->warner = warner_of(context, options->on_warning, options->user);
    SB_TRY(path_join(memory, options->recording, EXPECTED_FOLDER, &r->expected));
    path_kind expected = PATH_ABSENT;
    SB_TRY(path_find(r->expected, &expected));
    if (options->check && expected == PATH_ABSENT) {
        return REFUSE("%s: is missing, so there is nothing to check against; write it with --out",
                      r->expected);
    }
    SB_TRY(context->rank == 0 ? check_outputs(r) : SB_OK);
    return trace_init(context, options->trace, &r->trace);
}

static json_t *options_to_json(const sb_replay_options *options)
{
    return json_pack("{s:o, s:b, s:b, s:b, s:b, s:s, s:o}", "out", json_of_path(options->out),
                     "check", options->check, "time", options->time, "model", options->model,
                     "expand", options->expand, "dedup", DEDUP_NAMES[options->dedup], "trace",
                     json_of_path(options->trace));
}

static json_t *recording_to_json(const recording *r)
{
    return json_pack("{s:I, s:I, s:b, s:I, s:o}", "steps", (json_int_t)r->step_count, "parts",
                     (json_int_t)r->part_count, "model", r->for_model, "dense inputs",
                     (json_int_t)r->dense_inputs, "digest", json_of_hash(r->digest));
}

/* Plans from the first step, and loads the starting weights if there are any. */
static sb_status build_network(arena *memory, replay *r)
{
    SCOPED_ARENA(sample_memory);
    sb_context *context = r->context;
    const sb_replay_options *options = &r->options;
    network *n = &r->network;
    network_request request = {.with_model = options->model,
                               .dedup = options->dedup,
                               .profile = options->profile,
                               .plan = options->plan};
    SB_TRY_ALL(context, outline_recording(memory, options->recording, options->job, &request,
                                          &r->recording, &r->tables));
    SB_TRY(comm_require_same(context, "jobs", job_to_json(request.job)));
    SB_TRY(comm_require_same(context, "recordings", recording_to_json(&r->recording)));
    SB_TRY_ALL(context, context->rank == 0
                            ? outline_first_step(&sample_memory, &r->recording, &r->tables,
                                                 options->expand, &request)
                            : SB_OK);
    SB_TRY(comm_broadcast(context, 0, &request.batch_size, sizeof request.batch_size));
    SB_TRY(topology_discover(memory, context, &request.around.cluster));
    const char *weights = r->recording.weights;
    request.around.will_be_loaded = weights != NULL;
    SB_TRY(network_init(memory, context, &request, n));
    n->optimizer.schedule = schedule_over(request.job->optimizer.schedule, r->recording.step_count);
    SB_TRY_ALL(context, weights_list(memory, n->tables, n->model, &r->weights));
    return sb_context_agree(context, weights ? weights_load(n->tables, n->model, weights) : SB_OK);
}

/* Collective. Reads this rank's parts of a step. */
static sb_status read_step(arena *memory, const replay *r, int64_t step, recorded_step *read)
{
    range parts = range_share(r->recording.part_count, r->context->rank, r->context->size);
    *read = (recorded_step){.step = step, .parts = parts};
    return sb_context_agree(r->context,
                            parts_read(memory, &r->recording, &r->tables, r->options.expand, read));
}

/* The results are many files, so one claim stands for them all. */
static sb_status claim_out(arena *memory, replay *r)
{
    const char *results = NULL;
    SB_TRY(folder_create(r->options.out));
    SB_TRY(path_join(memory, r->options.out, "results", &results));
    return r->context->rank == 0 ? claim_take(memory, results, DEFFILEMODE, &r->out_claim) : SB_OK;
}

static sb_status check_claim(const replay *r)
{
    return r->out_claim ? claim_check(r->out_claim) : SB_OK;
}

static sb_status run_step(replay *r, int64_t step)
{
    SCOPED_ARENA(scratch);
    network *n = &r->network;
    recorded_step read;
    double loss = 0;
    meter_switch(&n->context->meter, DOING_READ);
    SB_TRY(read_step(&scratch, r, step, &read));
    SB_TRY(network_train_step(n, &read.samples, check_claim(r), NULL, &loss));
    meter_switch(&n->context->meter, DOING_OTHER);
    delivery d = {.output = network_output(n),
                  .is_logits = n->model != NULL,
                  .out = r->options.out,
                  .expected = r->options.check ? r->expected : NULL,
                  .comparison = &r->comparison};
    return sb_context_agree(n->context, parts_deliver(&read, &d));
}

static sb_status deliver_weights(replay *r)
{
    SCOPED_ARENA(scratch);
    sb_context *context = r->context;
    const char *path = NULL;
    if (r->options.out) {
        SB_TRY_ALL(context, check_claim(r));
        SB_TRY(weights_save_in(context, &r->weights, r->options.out));
    }
    if (r->options.check) {
        SB_TRY_ALL(context, path_join(&scratch, r->expected, WEIGHTS_FILE, &path));
        SB_TRY_ALL(context, slices_compare(&r->weights, path, &r->comparison));
    }
    return SB_OK;
}

static sb_status run_all(replay *r, sb_replay_result *result)
{
    SCOPED_ARENA(scratch);
    sb_context *context = r->context;
    SB_TRY_ALL(context, r->options.out ? claim_out(&scratch, r) : SB_OK);
    for (int64_t step = 0; step < r->recording.step_count; step++) {
        SB_TRY(run_step(r, step));
    }
    SB_TRY(trace_finish(&r->trace, r->warner));
    SB_TRY(deliver_weights(r));

    int64_t totals[] = {r->comparison.checked, r->comparison.differing};
    SB_TRY(comm_reduce_ints(context, COMM_SUM, totals, COUNT_OF(totals)));
    result->values_checked = totals[0];
    sb_status difference = r->comparison.first_difference;
    r->comparison.first_difference = SB_OK;
    return sb_context_agree(
        context,
        status_at(difference, "%" PRId64 " of %" PRId64 " values differ", totals[1], totals[0]));
}

static sb_status time_all(replay *r, sb_replay_result *result)
{
    SCOPED_ARENA(memory);
    recorded_step steps[ALL_STEPS];
    int64_t step_count = min64(r->recording.step_count, ALL_STEPS);
    for (int64_t step = 0; step < step_count; step++) {
        SB_TRY(read_step(&memory, r, step, &steps[step]));
    }
    SB_TRY(timing_run(&r->network, steps, step_count, result));
    return trace_finish(&r->trace, r->warner);
}

sb_status sb_replay(sb_context *context, const sb_replay_options *options, sb_replay_result *result)
{
    SCOPED_ARENA(memory);
    replay r = {.context = context};
    sb_replay_result outcome = {0};
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome),
                                   read_options(&memory, context, options, &r))));
    SB_TRY(comm_require_same(context, "options", options_to_json(&r.options)));
    SB_TRY(build_network(&memory, &r));
    outcome.steps = r.recording.step_count;
    SB_TRY(trace_start(&memory, &r.trace));
    sb_status status = r.options.time ? time_all(&r, &outcome) : run_all(&r, &outcome);
    if (!status) {
        warn_of_all(r.warner, r.network.warnings);
    }
    sb_status_free(r.comparison.first_difference);
    return status_first(status, STRUCT_EXPORT(result, &outcome));
}
