/* From a key's bags and samples to those of its single ids. */
#include "embed/sequence.h"

static sb_status count_rows(arena *memory, const feature_view *sent, int64_t sample_count,
                            sequence *s)
{
    SB_TRY(RESERVE(memory, s->sample_offsets, sample_count + 1));
    s->row_count = 0;
    for (int64_t i = 0; i < sample_count; i++) {
        s->row_count += feature_bag_length(sent, index_at(sent->inverse, i));
        s->sample_offsets[i + 1] = s->row_count;
    }
    return s->row_count <= MAX_BATCH_ITEMS ? SB_OK
                                           : REFUSE("key \"%s\": its samples have more than %d ids "
                                                    "to give a vector each; use a smaller batch",
                                                    sent->name, MAX_BATCH_ITEMS);
}

static sb_status share_ids(arena *memory, const feature_view *sent, int64_t sample_count,
                           sequence *s)
{
    SB_TRY(RESERVE_AMPLY(memory, s->inverse, s->row_count));
    SB_TRY(RESERVE_AMPLY(memory, s->used, sent->ids.count));
    uint32_t *next = s->inverse;
    for (int64_t i = 0; i < sample_count; i++) {
        for (uint32_t id = sent->offsets[sent->inverse[i]];
             id < sent->offsets[sent->inverse[i] + 1]; id++) {
            *next++ = id;
        }
    }
    for (int64_t bag = 0; sent->used && bag < sent->bag_count; bag++) {
        memset(s->used + sent->offsets[bag], sent->used[bag], feature_bag_length(sent, bag));
    }
    s->key.inverse = s->inverse;
    s->key.used = sent->used ? s->used : NULL;
    return SB_OK;
}

static sb_status derive(arena *memory, const feature_view *sent, int64_t sample_count, sequence *s)
{
    SB_TRY(count_rows(memory, sent, sample_count, s));
    SB_TRY(RESERVE_AMPLY(memory, s->offsets, sent->ids.count + 1));
    for (int64_t i = 0; i <= sent->ids.count; i++) {
        s->offsets[i] = (uint32_t)i;
    }
    s->key = (feature_view){.name = sent->name,
                            .bag_count = sent->ids.count,
                            .offsets = s->offsets,
                            .ids = sent->ids,
                            .weights = sent->weights,
                            .has_samples = true};
    return sent->inverse ? share_ids(memory, sent, sample_count, s) : SB_OK;
}

sb_status sequences_derive(arena *memory, const table_set *tables, const deduplicator *d,
                           int64_t sample_count, sequence *all)
{
    for (int64_t i = 0; i < tables->feature_count; i++) {
        const table_feature *l = &tables->features[i];
        if (l->table->pooling == SB_POOLING_NONE) {
            SB_TRY(derive(memory, &d->features[l->name_index].sent, sample_count, &all[i]));
        }
    }
    return SB_OK;
}

static sb_status reserve_rows(arena *memory, sb_matrix *m, int64_t rows, int64_t dim)
{
    SB_TRY(RESERVE_AMPLY(memory, m->data, rows * dim));
    *m = matrix_of(m->data, rows, dim);
    return SB_OK;
}

sb_status sequences_reserve(arena *memory, const table_set *tables, bool has_gradients,
                            sequence *all)
{
    for (int64_t i = 0; i < tables->feature_count; i++) {
        const sb_table *table = tables->features[i].table;
        sequence *s = &all[i];
        if (table->pooling == SB_POOLING_NONE) {
            SB_TRY(reserve_rows(memory, &s->rows.value, s->row_count, table->dim));
            SB_TRY(reserve_rows(memory, &s->rows.gradient, has_gradients ? s->row_count : 0,
                                table->dim));
            matrix_clear(s->rows.gradient);
        }
    }
    return SB_OK;
}
