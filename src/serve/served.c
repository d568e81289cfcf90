/* Pools straight from the image's rows, in whichever type they have. */
#include "serve/served.h"

#include "base/bf16.h"
#include "data/encode/record_schema.h"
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

sb_status served_init(arena *memory, const image *from, const served *old, served *s)
{
    sb_job *job = NULL;
    kernel_level level = KERNELS_REFERENCE;
    SB_TRY(RESERVE(memory, job, 1));
    *job = *from->job;
    job->optimizer.dense.type = SB_OPTIMIZER_SGD; /* which has no state to hold */
    *s = (served){.job = job};
    SB_TRY(find_tables(memory, from, old, s));
    SB_TRY(kernels_choose_level(getenv(KERNELS_VARIABLE), &level));
    SB_TRY(model_of_job(memory, job, data_dense_columns(&job->data).count, &s->dense));
    weights_skip_start(s->dense);
    SB_TRY(model_allocate(memory, s->dense, kernels_at(level), LONE_THREAD, 0));
    for (const dense_tensor *t = s->dense->tensors.first; t; t = t->next) {
        SB_TRY(copy_out(from, dense_tensor_shape(t), t->parameters.weights.data));
    }
    return SB_OK;
}

static void add_row(const served_table *t, int64_t row, float *sum)
{
    const void *values = image_row(t->weights, row);
    int64_t dim = t->table->dim;
    if (t->scales) {
        float scale = *(const float *)image_row(t->scales, row);
#pragma omp simd
        for (int64_t i = 0; i < dim; i++) {
            sum[i] += scale * (float)((const int8_t *)values)[i];
        }
    } else if (t->weights->whole.shape.type == TENSOR_BF16) { // NOLINT(bugprone-branch-clone)
#pragma omp simd
        for (int64_t i = 0; i < dim; i++) {
            sum[i] += bf16_widen(((const uint16_t *)values)[i]);
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < dim; i++) {
            sum[i] += ((const float *)values)[i];
        }
    }
}

static void pool_bag(const served_table *t, sb_ints rows, float *sum)
{
    for (int64_t i = 0; i < rows.count; i++) {
        if (ints_at(rows, i) < t->weights->whole.shape.rows) {
            add_row(t, ints_at(rows, i), sum);
        }
    }
    if (t->table->pooling == SB_POOLING_MEAN && rows.count > 1) {
        for (int64_t i = 0; i < t->table->dim; i++) {
            sum[i] /= (float)rows.count;
        }
    }
}

/* Replaces a keyed table's ids by their rows. */
static sb_status find_rows(arena *memory, const served_table *t, served_pass *pass, sb_ints *ids)
{
    SB_TRY(RESERVE(memory, pass->rows, ids->count));
    overlay_prefetch(t->index.moved, *ids);
    for (int64_t i = 0; i < ids->count; i++) {
        pass->rows[i] = key_index_find(&t->index, (uint64_t)ints_at(*ids, i));
    }
    *ids = (sb_ints){pass->rows, ids->count, SB_INT64};
    return SB_OK;
}

/* The key's ids are rows. */
static void pool_feature(const served_table *t, const feature_view *key, sb_matrix pooled)
{
    if (t->weights->patch) {
        overlay_prefetch(t->weights->patch, key->ids);
        overlay_prefetch(t->scales ? t->scales->patch : NULL, key->ids);
    }
    for (int64_t i = 0; i < pooled.rows; i++) {
        pool_bag(t, feature_bag_ids(key, index_at(key->inverse, i)), matrix_row(pooled, i));
    }
}

static sb_status pool(arena *memory, const served *s, served_pass *pass, sb_matrix pooled)
{
    const feature_view *next_key = pass->batch.features;
    int64_t column = 0;
    matrix_clear(pooled);
    for (const served_table *t = s->tables; t < s->tables + s->job->tables.count; t++) {
        for (int64_t feature = 0; feature < t->table->feature_count; feature++) {
            feature_view key = *next_key++;
            SB_TRY(t->table->keyed ? find_rows(memory, t, pass, &key.ids) : SB_OK);
            pool_feature(t, &key, matrix_columns(pooled, column, t->table->dim));
            column += t->table->dim;
        }
    }
    return SB_OK;
}

sb_status served_forward(arena *memory, const served *s, served_pass *pass, const samples *batch,
                         sb_matrix *logits)
{
    model *m = &pass->dense;
    if (!m->lanes) {
        *m = *s->dense;
        m->lanes = NULL;
        SB_TRY(RESERVE(memory, m->lanes, 1));
    }
    SB_TRY(batch_inspect(memory, &batch->batch, &pass->batch));
    if (!pass->is_shaped || m->logits.value.rows != batch->count) {
        pass->is_shaped = false;
        SB_TRY(model_reserve(memory, m, batch->count));
        pass->is_shaped = true;
    }
    SB_TRY(pool(memory, s, pass, model_pooled(m).value));
    model_forward(m, batch);
    *logits = m->logits.value;
    return SB_OK;
}
