/* Checks an image's tensors against its job, and runs the forward pass on them. */
#include "serve/served.h"

#include "data/encode/decoder.h"
#include "nn/products/blas.h"
#include "store/table_arrays.h"
#include "store/weights.h"

static sb_status find_shaped(const image *from, tensor wanted, const image_tensor **found)
{
    *found = image_find(from, wanted.name);
    const tensor *t = *found ? &(*found)->whole.shape : NULL;
    return t && t->type == wanted.type && t->rows == wanted.rows && t->columns == wanted.columns
               ? SB_OK
               : REFUSE("has no tensor \"%s\" of type %s and shape %s, which its job calls for",
                        wanted.name, TENSOR_TYPE_NAMES[wanted.type], tensor_shape(&wanted).text);
}

static sb_status copy_out(const image *from, tensor wanted, void *to)
{
    const image_tensor *t = NULL;
    SB_TRY(find_shaped(from, wanted, &t));
    image_copy_rows(t, (range){0, wanted.rows}, to);
    return SB_OK;
}

static sb_status index_keys(arena *memory, const image *from, const served_table *old,
                            served_table *t)
{
    SCOPED_ARENA(scratch);
    tensor array;
    SB_TRY(model_table_array(&scratch, t->table, ARRAY_KEYS, &array));
    SB_TRY(find_shaped(from, array, &t->index.keys));
    SB_TRY(model_table_array(&scratch, t->table, ARRAY_LAST_SEEN, &array));
    SB_TRY(find_shaped(from, array, &t->index.last_seen));
    return key_index_init(memory, old && old->table->keyed ? &old->index : NULL, &t->index);
}

static sb_status find_table(const image *from, int64_t number, served_table *t)
{
    SCOPED_ARENA(scratch);
    const table_config *config = &from->job->tables.items[number];
    tensor wanted;
    t->table = &config->table;
    SB_TRY(model_table_array(&scratch, t->table, ARRAY_WEIGHT, &wanted));
    wanted.rows = config->ids == IDS_VOCABULARY
                      ? vocabulary_size(&from->codebook.vocabularies[number]) + 1
                      : wanted.rows;
    const image_tensor *stored = image_find(from, wanted.name);
    tensor_type type = stored ? stored->whole.shape.type : TENSOR_F32;
    wanted.type = type == TENSOR_BF16 || type == TENSOR_I8 ? type : TENSOR_F32;
    t->type = type == TENSOR_BF16 ? ROW_BF16 : type == TENSOR_I8 ? ROW_INT8 : ROW_FP32;
    SB_TRY(find_shaped(from, wanted, &t->weights));
    if (type == TENSOR_I8) {
        SB_TRY(model_array_name(&scratch, t->table->name, ARRAY_SCALES, &wanted.name));
        SB_TRY(find_shaped(from, float_vector(wanted.name, wanted.rows), &t->scales));
    }
    return SB_OK;
}

static sb_status find_tables(arena *memory, const image *from, const served *old, served *s)
{
    SCOPED_ARENA(scratch);
    dictionary old_tables = {0};
    SB_TRY(old ? table_names_index(&scratch, old->job, &old_tables) : SB_OK);
    SB_TRY(RESERVE(memory, s->tables, s->job->tables.count));
    for (int64_t number = 0; number < s->job->tables.count; number++) {
        served_table *t = &s->tables[number];
        SB_TRY(find_table(from, number, t));
        if (t->table->keyed) {
            int64_t before = dictionary_find(&old_tables, span_of(t->table->name));
            SB_TRY(index_keys(memory, from, old && before >= 0 ? &old->tables[before] : NULL, t));
        }
    }
    return SB_OK;
}

static sb_status list_features(arena *memory, served *s)
{
    bool weighs_ids = job_weighs_ids(s->job);
    SB_TRY(RESERVE(memory, s->features, s->dense->graph.feature_count));
    served_feature *f = s->features;
    for (const served_table *t = s->tables; t < s->tables + s->job->tables.count; t++) {
        for (int64_t i = 0; i < t->table->feature_count; i++) {
            bool is_unpooled = s->dense->graph.nodes[f - s->features]->is_unpooled;
            *f++ = (served_feature){t, is_unpooled ? SB_POOLING_NONE
                                                   : decoder_pooling(t->table, weighs_ids)};
        }
    }
    return SB_OK;
}

#define SCORING ((executor_options){LONE_THREAD, .finds_groups = true})

sb_status served_prepare(const kernel_set **kernels)
{
    kernel_level level = KERNELS_REFERENCE;
    SB_TRY(status_at(kernels_choose_level(getenv(KERNELS_VARIABLE), &level), KERNELS_VARIABLE));
    *kernels = kernels_at(level);
    return served_needs_blas(*kernels) ? blas_prepare(1) : SB_OK;
}

sb_status served_init(arena *memory, const kernel_set *kernels, const image *from,
                      const served *old, served *s)
{
    sb_job *job = NULL;
    SB_TRY(RESERVE(memory, job, 1));
    *job = *from->job;
    job->optimizer.dense.type = SB_OPTIMIZER_SGD; /* so that no optimizer state is allocated */
    *s = (served){.job = job};
    SB_TRY(find_tables(memory, from, old, s));
    SB_TRY(model_of_job(memory, job, data_dense_inputs(&job->data), &s->dense));
    SB_TRY(list_features(memory, s));
    weights_skip_start(s->dense);
    SB_TRY(model_allocate(memory, s->dense, kernels, 0));
    for (const dense_tensor *t = s->dense->graph.tensors.first; t; t = t->next) {
        SB_TRY(copy_out(from, dense_tensor_shape(t), t->weights.data));
    }
    executor packer;
    SB_TRY(executor_init(memory, s->dense, SCORING, &packer));
    return executor_pack(&packer, s->dense, FOR_SCORES);
}

static sb_status start_pass(arena *memory, const served *s, served_pass *pass)
{
    executor_options options = SCORING;
    options.scores_rows_alike = pass->scores_rows_alike;
    pass->pooler.kernels = s->dense->kernels;
    SB_TRY(executor_init(memory, s->dense, options, &pass->executor));
    SB_TRY(RESERVE(memory, pass->pooler.output, 1));
    SB_TRY(arena_defer(memory, bump_release, pass->pooler.output));
    return RESERVE(memory, pass->features, s->dense->graph.feature_count);
}

static sb_status pool(arena *memory, const served *s, served_pass *pass)
{
    SB_TRY(bump_restart(pass->pooler.output));
    for (int64_t i = 0; i < s->dense->graph.feature_count; i++) {
        SB_TRY(pooler_pool(memory, &pass->pooler, &s->features[i], &pass->batch.features[i],
                           pass->batch.sample_count, &pass->features[i]));
    }
    return SB_OK;
}

sb_status served_forward(arena *memory, const served *s, served_pass *pass, const samples *batch,
                         sb_matrix *logits)
{
    SB_TRY(pass->features ? SB_OK : start_pass(memory, s, pass));
    SB_TRY(batch_inspect(memory, &batch->batch, &pass->batch));
    SB_TRY(pool(memory, s, pass));
    SB_TRY(executor_forward(&pass->executor, batch, pass->features));
    *logits = pass->executor.logits;
    return SB_OK;
}
