/* Sets up a network for a recording. */
#include "run/replay/player.h"

#include "cluster/topology.h"
#include "job/fields.h"
#include "job/optimizer.h"
#include "run/outline.h"

sb_status player_read_step(arena *memory, const player *p, int64_t step, recorded_step *read)
{
    range parts = range_share(p->recording.part_count, p->context->rank, p->context->size);
    *read = (recorded_step){.step = step, .parts = parts};
    return sb_context_agree(p->context,
                            parts_read(memory, &p->recording, &p->tables, p->expands, read));
}

static sb_status load_weights(arena *memory, player *p)
{
    SB_TRY(weights_list(memory, p->network.tables, p->network.model, &p->weights));
    return p->recording.weights
               ? weights_load(p->network.tables, p->network.model, p->recording.weights)
               : SB_OK;
}

static sb_status agree_on_recording(const player *p, const sb_job *job)
{
    const recording *r = &p->recording;
    SB_TRY(comm_require_same(p->context, "jobs", job_to_json(job)));
    return comm_require_same(
        p->context, "recordings",
        json_pack("{s:I, s:I, s:b, s:I, s:o}", "steps", (json_int_t)r->step_count, "parts",
                  (json_int_t)r->part_count, "model", r->for_model, "dense inputs",
                  (json_int_t)r->dense_inputs, "digest", json_of_hash(r->digest)));
}

sb_status player_init(arena *memory, sb_context *context, const sb_replay_options *options,
                      player *p)
{
    *p = (player){.context = context, .expands = options->expand};
    SCOPED_ARENA(sample_memory);
    network_request request = {.with_model = options->model,
                               .dedup = options->dedup,
                               .profile = options->profile,
                               .plan = options->plan};
    SB_TRY_ALL(context, outline_recording(memory, options->recording, options->job, &request,
                                          &p->recording, &p->tables));
    SB_TRY(agree_on_recording(p, request.job));
    SB_TRY_ALL(context, context->rank == 0 ? outline_first_step(&sample_memory, &p->recording,
                                                                &p->tables, p->expands, &request)
                                           : SB_OK);
    SB_TRY(comm_broadcast(context, 0, &request.batch_size, sizeof request.batch_size));
    SB_TRY(topology_discover(memory, context, &request.around.cluster));
    request.around.will_be_loaded = p->recording.weights != NULL;
    SB_TRY(network_init(memory, context, &request, &p->network));
    p->network.optimizer.schedule =
        schedule_over(request.job->optimizer.schedule, p->recording.step_count);
    return sb_context_agree(context, load_weights(memory, p));
}
