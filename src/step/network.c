/* Plans and builds a network. */
#include "step/network.h"

#include "nn/products/blas.h"
#include "nn/saving.h"
#include "store/weights.h"

/* What the tables of a request are made from. */
typedef struct collection_request {
    sb_collection_options options;
    surroundings around;
} collection_request;

static sb_collection_options options_for_tables(const network_request *request)
{
    const sb_job *job = request->job;
    bool overrides = job->overrides_sharding && !request->is_plan_saved;
    return (sb_collection_options){.struct_size = sizeof(sb_collection_options),
                                   .tables = request->tables,
                                   .table_count = job->tables.count,
                                   .optimizer = &job->optimizer.sparse,
                                   .seed = (uint64_t)job->train.seed,
                                   .sharding = overrides ? &request->tables->sharding : NULL,
                                   .dedup = request->dedup,
                                   .sample = request->sample,
                                   .batch_size = request->batch_size,
                                   .profile = request->profile,
                                   .plan = request->plan,
                                   .wire_dtype = job->train.wire_dtype};
}

static sb_status find_attended(arena *memory, const graph *g, surroundings *around)
{
    bool *is_attended = NULL;
    SB_TRY(RESERVE(memory, is_attended, g->feature_count));
    for (int64_t i = 0; i < g->feature_count; i++) {
        is_attended[i] = g->nodes[i]->is_unpooled;
    }
    around->is_attended = is_attended;
    return SB_OK;
}

/* Without a model, the tables' output is all that lies beside them. */
static sb_status request_tables(arena *memory, const network_request *request, model **m,
                                collection_request *asked)
{
    const sb_job *job = request->job;
    *asked = (collection_request){options_for_tables(request), request->around};
    if (request->with_model) {
        SB_TRY(model_of_job(memory, job, request->dense_inputs, m));
        asked->around.dense = model_load(*m);
        asked->around.dense.expands_keys = job->optimizer.clip_pooled > 0;
        if (request->around.will_be_loaded) {
            weights_skip_start(*m);
        }
        return find_attended(memory, &(*m)->graph, &asked->around);
    }
    for (int64_t t = 0; t < job->tables.count; t++) {
        asked->around.dense.input_floats +=
            (double)(request->tables[t].dim * request->tables[t].feature_count);
    }
    return SB_OK;
}

/* Finds what the model's groups save on one rank's share of the sample. */
static sb_status measure_saving(const model *m, const sb_batch *sample, plan_request *planned)
{
    SCOPED_ARENA(scratch);
    const table_set *tables = &planned->tables;
    batch_view share = {0};
    deduplicator d;
    feature_rows *features = NULL;
    SB_TRY(statistics_first_share(&scratch, tables, request_step_shape(planned), sample, &share));
    SB_TRY(dedup_init(&scratch, tables, planned->dedup, LONE_THREAD, &d));
    d.counts_empty_bags = true;
    SB_TRY(dedup_batch(&scratch, &d, tables, &share));
    SB_TRY(RESERVE(&scratch, features, tables->feature_count));
    for (int64_t i = 0; i < tables->feature_count; i++) {
        features[i].vectors.value.columns = tables->features[i].table->dim;
        features[i].inverse = d.features[tables->features[i].name_index].sent.inverse;
    }
    return model_saving(m, features, share.sample_count, &planned->dense.saved);
}

static bool trains_on_groups(const network_request *request)
{
    return request->dedup != SB_DEDUP_OFF && request->job->optimizer.clip_pooled == 0;
}

/* The search runs without what groups save, as network_init's does, so that both find one plan. */
sb_status network_plan(arena *memory, const network_request *request, plan_request *planned,
                       plan *p)
{
    model *m = NULL;
    collection_request asked;
    SB_TRY(request_tables(memory, request, &m, &asked));
    SB_TRY(request_init(memory, &asked.options, &asked.around, planned));
    SB_TRY(request_measure(planned, request->sample));
    SB_TRY(plan_create(memory, planned, p));
    if (!m || planned->statistics.sample_count == 0 || !trains_on_groups(request)) {
        return SB_OK;
    }
    SB_TRY(measure_saving(m, request->sample, planned));
    return plan_predict(memory, p);
}

const char *network_precision(const network *n)
{
    return n->model ? DTYPE_NAMES[n->model->products[FOR_GRADIENTS]->operand_type] : NULL;
}

static sb_status check_bf16_speed(const model *m)
{
    if (m->products[FOR_GRADIENTS] != &ROUNDED_PRODUCTS) {
        return SB_OK;
    }
    return REFUSE("model.precision is bf16, which is slower than fp32 here, since it needs oneDNN "
                  "and a processor with AMX or AVX-512's bf16 instructions; train with "
                  "precision: auto");
}

/* Takes over `local`, and warns of the first rank's that is not SB_OK. */
static sb_status warn_of_first_rank(network *n, sb_status local)
{
    sb_context *context = n->context;
    sb_status slow = sb_context_agree(context, status_at(local, "rank %d", context->rank));
    if (!slow || sb_status_code(slow) == SB_ERROR_COMMUNICATION) {
        return slow;
    }
    const char *text = NULL;
    sb_status status = arena_print(n->memory, &text, "%s", sb_status_message(slow));
    sb_status_free(slow);
    return sb_context_agree(context, status ? status : names_add(n->memory, &n->warnings, text));
}

static sb_status find_warnings(network *n, name_list of_cluster)
{
    SB_TRY_ALL(n->context, names_add_all(n->memory, &n->warnings, of_cluster));
    if (!n->model) {
        return SB_OK;
    }
    SB_TRY_ALL(n->context, names_add_all(n->memory, &n->warnings, n->model->warnings));
    SB_TRY(warn_of_first_rank(n, blas_check_speed()));
    return warn_of_first_rank(n, check_bf16_speed(n->model));
}

/* The AUC counts ties, so rounding must not break those between equal samples. */
static sb_status allocate_model(network *n, const network_request *request, uint64_t seed)
{
    SB_TRY(
        dense_sum_init(n->memory, (dense_sum_request){n->tables, n->model, n->overlaps}, &n->sum));
    executor_options options = {collection_team(n->tables),
                                .finds_groups = request->dedup != SB_DEDUP_OFF,
                                .scores_rows_alike = true, .clip_pooled = n->optimizer.clip_pooled,
                                .gradients = n->sum.gradients};
    SB_TRY(model_allocate(n->memory, n->model, n->context->kernels, seed));
    SB_TRY(RESERVE(n->memory, n->features, n->model->graph.feature_count));
    return executor_init(n->memory, n->model, options, &n->executor);
}

sb_status network_init(arena *memory, sb_context *context, const network_request *request,
                       network *n)
{
    collection_request asked;
    *n = (network){
        .context = context, .optimizer = request->job->optimizer, .overlaps = !request->no_overlap};
    SB_TRY_ALL(context, transfer_arena(memory, context, &n->memory));
    SB_TRY_ALL(context, request_tables(memory, request, &n->model, &asked));
    SB_TRY_ALL(context, n->model ? blas_prepare(asked.around.cluster.thread_count) : SB_OK);
    SB_TRY(collection_create(memory, context, &asked.options, &asked.around, &n->tables));
    if (request->no_overlap) {
        collection_idle_in_waits(n->tables);
    }
    SB_TRY_ALL(context, n->model ? allocate_model(n, request, asked.options.seed) : SB_OK);
    return find_warnings(n, asked.around.cluster.warnings);
}
