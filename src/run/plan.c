/* The public plan: that of a job or a recording, which is not run, or that of a collection. */
#include <shardbag/plan.h>

#include "base/handle.h"
#include "base/temporary_folder.h"
#include "cluster/topology.h"
#include "comm/warner.h"
#include "job/data_fields.h"
#include "plan/report/report.h"
#include "run/outline.h"
#include "source/paths.h"

/* A collection's plan has only its two texts, so that it refers to nothing of the collection's. Any
 * other has a request and a plan, and gets each text when that is first asked for. */
struct sb_plan {
    arena memory;
    span text;
    span json;
    plan_request request;
    plan plan;
};

/* A job is often planned away from its data, so files that are not there are only a warning. */
static sb_status finds_data(const sb_plan_options *options, const sb_job *job, warner w,
                            bool *has_data)
{
    SCOPED_ARENA(scratch);
    name_list files;
    *has_data = !options->no_data && job->data.train.count > 0;
    sb_status missing = *has_data ? paths_expand(&scratch, job, job->data.train, &files) : SB_OK;
    if (sb_status_code(missing) != SB_ERROR_INPUT) {
        return missing;
    }
    *has_data = false;
    warn_of(w, status_at(missing, "planning by the job's hints"));
    return SB_OK;
}

/* This rank reads the data alone, whatever cluster the plan is for. Unless the job names a cache, a
 * temporary one is used. */
static sb_status outline_data(arena *memory, const sb_context *context, warner w,
                              network_request *request)
{
    cache_request cache = {.least_segment_bytes = USUAL_SEGMENT_BYTES, .warner = w};
    corpus *c = NULL;
    SB_TRY(RESERVE(memory, c, 1));
    SB_TRY(context_alone(memory, context, &cache.context));
    SB_TRY(corpus_cache_folder(memory, request->job, NULL, &cache.folder));
    if (!cache.folder) {
        SB_TRY(folder_create_temporary(memory, &cache.folder));
    }
    SB_TRY(corpus_open(memory, &cache, request->job, NULL, c));
    SB_TRY(corpus_complete(memory, cache.context, NULL, c));
    SB_TRY(outline_corpus(memory, context, c, request));
    request->with_model = request->job->model.place != NULL;
    return SB_OK;
}

static sb_status check_model(const sb_job *job, int64_t dense_inputs, warner w)
{
    SCOPED_ARENA(scratch);
    model *m = NULL;
    if (job->model.place) {
        SB_TRY(model_of_job(&scratch, job, dense_inputs, &m));
        warn_of_all(w, m->warnings);
    }
    return SB_OK;
}

/* The model is checked before the data, which may take long to read. */
static sb_status outline_job(arena *memory, const sb_context *context,
                             const sb_plan_options *options, warner w, network_request *request)
{
    bool has_data = false;
    if (options->model || options->expand) {
        return REFUSE("--model and --expand are for recordings; %s is a job file", options->source);
    }
    SB_TRY(job_load(memory, options->source, options->job, &request->job));
    SB_TRY(finds_data(options, request->job, w, &has_data));
    if (!has_data) {
        SB_TRY(outline_hints(memory, request));
        return check_model(request->job, request->dense_inputs, w);
    }
    SB_TRY(check_model(request->job, data_dense_inputs(&request->job->data), w));
    return outline_data(memory, context, w, request);
}

static sb_status outline_folder(arena *memory, const sb_plan_options *options,
                                network_request *request)
{
    recording r;
    table_set tables;
    SB_TRY(outline_recording(memory, options->source, options->job, request, &r, &tables));
    SB_TRY(outline_first_step(memory, &r, &tables, options->expand, request));
    request->sample = options->no_data ? NULL : request->sample;
    return SB_OK;
}

static sb_status make_plan(sb_plan *p, const sb_plan_options *options, const sb_context *context,
                           const cluster *own)
{
    SCOPED_ARENA(scratch);
    warner w = warner_of(context, options->on_warning, options->user);
    cluster_sketch sketch = {options->ranks, options->nodes, options->memory_per_rank,
                             options->topology, context->threads};
    network_request request = {.with_model = options->model,
                               .dedup = options->dedup,
                               .profile = options->profile,
                               .plan = options->plan,
                               .around.cluster = *own};
    if (!options->source) {
        return REFUSE("a plan needs a job or a recording");
    }
    if (sketch.ranks || sketch.nodes || sketch.memory_per_rank || sketch.node_xml) {
        SB_TRY(topology_imagine(&p->memory, &sketch, &request.around.cluster));
        request.around.cluster.forced_levels = own->forced_levels;
    } else {
        warn_of_all(w, own->warnings);
    }
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(options->source, &kind));
    SB_TRY(kind == PATH_FOLDER ? outline_folder(&scratch, options, &request)
                               : outline_job(&scratch, context, options, w, &request));
    return network_plan(&p->memory, &request, &p->request, &p->plan);
}

static sb_status build(sb_context *context, const sb_plan_options *given, sb_plan **made)
{
    sb_plan_options options;
    cluster own;
    SB_TRY(comm_enter(context, (call){.name = "sb_plan_create"},
                      status_first(STRUCT_IMPORT(&options, given), HANDLE_NEW(*made))));
    SB_TRY(topology_discover(&(*made)->memory, context, &own));
    return sb_context_agree(context,
                            context->rank == 0 ? make_plan(*made, &options, context, &own) : SB_OK);
}

sb_status sb_plan_create(sb_context *context, const sb_plan_options *options, sb_plan **made)
{
    sb_status status = build(context, options, made);
    if (status || context->rank != 0) {
        sb_plan_destroy(*made);
        *made = NULL;
    }
    return status;
}

sb_status sb_collection_plan(const sb_collection *collection, sb_plan **made)
{
    sb_plan *copy = NULL;
    *made = NULL;
    SB_TRY(require_given(collection, "collection"));
    SB_TRY(HANDLE_NEW(copy));
    const plan *p = collection_plan(collection);
    sb_status status = status_first(plan_explain(&copy->memory, p, &copy->text),
                                    plan_to_json(&copy->memory, p, &copy->json));
    if (status) {
        sb_plan_destroy(copy);
        return status;
    }
    *made = copy;
    return SB_OK;
}

sb_status sb_plan_describe(sb_plan *described, sb_plan_format format, const char **text)
{
    *text = "";
    if (!described) {
        return SB_OK;
    }
    bool is_json = format == SB_PLAN_JSON;
    span *kept = is_json ? &described->json : &described->text;
    if (!kept->data) {
        span written = {0};
        SB_TRY((is_json ? plan_to_json : plan_explain)(&described->memory, &described->plan,
                                                       &written));
        *kept = written;
    }
    *text = kept->data;
    return SB_OK;
}

void sb_plan_destroy(sb_plan *destroyed)
{
    handle_free(destroyed);
}
