/* Shuffles one column over all rows. Beside each batch in the files' order, a shuffler deals a
 * batch of *donors*: the rows at the same positions of a random order. Both are decoded, and each
 * input that reads the column is taken from the donors, whichever file the column is in. */
#include "run/evaluate/importance.h"

#include "batch/assemble.h"
#include "batch/view.h"
#include "job/metrics.h"

typedef struct column_shuffle {
    arena *memory;
    arena *batch_memory; /* released for each batch */
    const measurement *plain;
    const decoder *decoder;
    span column;
    shuffler shuffler;
    record_list donor_records;
    decoded donors;
    batch_view own_view;
    batch_view donor_view;
    samples mixed;
} column_shuffle;

static sb_status add_column(arena *memory, const char *column, name_list *columns)
{
    return names_hold(*columns, column) ? SB_OK : names_add(memory, columns, column);
}

sb_status importance_list_columns(arena *memory, const record_schema *schema, name_list *columns)
{
    for (int64_t i = 0; i < schema->input_count; i++) {
        SB_TRY(add_column(memory, schema->inputs[i].column, columns));
    }
    for (int64_t i = 0; i < schema->dense.count; i++) {
        SB_TRY(add_column(memory, schema->dense.items[i].config.column, columns));
    }
    return SB_OK;
}

static bool is_shuffled(const column_shuffle *c, const char *column)
{
    return span_equals_folded(span_of(column), c->column);
}

/* The keys of attention that run side by side move together. */
static bool is_input_shuffled(const column_shuffle *c, const input *in)
{
    const record_schema *r = &c->decoder->record_schema;
    bool moves = is_shuffled(c, in->column);
    for (int64_t i = 0; in->keeps_places && i < r->input_count; i++) {
        moves |= r->inputs[i].key_set == in->key_set && is_shuffled(c, r->inputs[i].column);
    }
    return moves;
}

/* In place, since the feed decodes each batch anew. */
static void mix_dense(const column_shuffle *c)
{
    const dense_columns *all = &c->decoder->record_schema.dense;
    for (const dense_column *d = all->items; d < all->items + all->count; d++) {
        int64_t rows = is_shuffled(c, d->config.column) ? c->mixed.count : 0;
        for (int64_t row = 0; row < rows; row++) {
            memcpy(matrix_row(c->mixed.dense, row) + d->inputs.begin,
                   matrix_row(c->donors.samples.dense, row) + d->inputs.begin,
                   (size_t)range_size(d->inputs) * sizeof(float));
        }
    }
}

static sb_status mix_features(column_shuffle *c)
{
    const record_schema *schema = &c->decoder->record_schema;
    blueprint b = {0};
    SB_TRY(batch_inspect(c->memory, &c->mixed.batch, &c->own_view));
    SB_TRY(batch_inspect(c->memory, &c->donors.samples.batch, &c->donor_view));
    SB_TRY(blueprint_reserve(c->batch_memory, &b, schema->input_count, 1));
    b.stride_columns = batch_is_variable(&c->own_view);
    b.sample_count = c->mixed.count;
    for (int64_t i = 0; i < schema->input_count; i++) {
        batch_view *from = is_input_shuffled(c, &schema->inputs[i]) ? &c->donor_view : &c->own_view;
        blueprint_set(&b, i, 0, excerpt_whole(&from->features[i], c->mixed.count));
    }
    return batch_assemble(c->batch_memory, &b, &c->mixed.batch);
}

/* A rank that has failed still deals, since the shuffler communicates. */
static sb_status mix_batch(void *reviewer, int64_t batch, sb_status local, const samples **s)
{
    column_shuffle *c = reviewer;
    cursor at = {.position = batch * c->shuffler.batch_size};
    local = c->plain->review(c->plain->reviewer, batch, local, s);
    SB_TRY(status_first(shuffler_deal(&c->shuffler, at, &c->donor_records), local));
    SB_TRY(decoder_make_batch(c->memory, c->decoder, &c->donor_records, LONE_THREAD, &c->donors));
    arena_release(c->batch_memory);
    c->mixed = **s;
    *s = &c->mixed;
    mix_dense(c);
    return mix_features(c);
}

static void subtract(const sb_metrics *shuffled, const sb_metrics *unshuffled, sb_metrics *change)
{
    change->label = shuffled->label;
    for (const metric *m = METRICS; m->name; m++) {
        metric_set(m, change, metric_get(m, shuffled) - metric_get(m, unshuffled));
    }
}

sb_status importance_measure(const measurement *plain, const sb_evaluation *unshuffled,
                             uint64_t seed, sb_importance *found)
{
    SCOPED_ARENA(memory);
    SCOPED_ARENA(batch_memory);
    const feed *f = plain->feed;
    column_shuffle c = {.memory = &memory,
                        .batch_memory = &batch_memory,
                        .plain = plain,
                        .decoder = &f->corpus->decoder,
                        .column = span_of(found->column),
                        .shuffler =
                            corpus_shuffler(&memory, f->context, f->corpus, f->config->batch_size)};
    c.shuffler.data = plain->data;
    c.shuffler.seed = seed;
    c.shuffler.group_key = -1;

    measurement mixed = *plain;
    sb_evaluation shuffled = {0};
    mixed.review = mix_batch;
    mixed.reviewer = &c;
    SB_TRY(measure(&mixed, &shuffled, &(label_details){0}));
    for (int64_t i = 0; i < shuffled.label_count; i++) {
        subtract(&shuffled.labels[i], &unshuffled->labels[i], &found->changes[i]);
    }
    return SB_OK;
}
