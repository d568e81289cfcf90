/* Keeps this rank's predictions of every batch, and then computes the metrics of all ranks'. */
#include "run/evaluate/measure.h"

#include "eval/groups.h"

typedef struct own_predictions {
    predictions labels[SB_MAX_LABELS];
    uint64_t *groups; /* of each sample; NULL without data.eval_group */
} own_predictions;

static const record_schema *schema_of(const feed *f)
{
    return &f->corpus->decoder.record_schema;
}

/* 0 without groups. */
static int64_t top_of(const data_config *data)
{
    return !data->eval_group ? 0 : data->eval_top > 0 ? data->eval_top : DEFAULT_TOP;
}

void evaluation_name_labels(const record_schema *schema, sb_evaluation *e)
{
    e->label_count = data_label_count(&schema->job->data);
    for (int64_t i = 0; i < e->label_count; i++) {
        e->labels[i].label = schema->labels[i].name;
    }
}

/* Of each batch a rank takes its equal share, or one sample more. */
static sb_status start_predictions(arena *memory, const measurement *m, const sb_evaluation *e,
                                   own_predictions *own)
{
    const record_schema *schema = schema_of(m->feed);
    int64_t most = m->data->row_count / m->feed->context->size + feed_batch_count(m->feed, m->data);
    for (int64_t i = 0; i < e->label_count; i++) {
        own->labels[i].loss = schema->job->model.label_losses[i];
        SB_TRY(RESERVE(memory, own->labels[i].scores, most));
    }
    return e->top > 0 ? RESERVE(memory, own->groups, most) : SB_OK;
}

static void copy_groups(const feed *f, uint64_t *groups)
{
    const record_list *records = &f->slice;
    for (int64_t at = 0; at < records->word_count; at += records->words[at]) {
        *groups++ = record_key(records->words + at, schema_of(f)->layouts[0].eval_group_key);
    }
}

static sb_status predict_batch(const measurement *m, int64_t batch, own_predictions *own)
{
    const samples *s = &m->feed->eval_batch.samples;
    sb_matrix logits;
    sb_status local = m->review(m->reviewer, batch, feed_read_eval(m->feed, m->data, batch), &s);
    SB_TRY(m->forward(m->model_used, s, local, &logits));
    if (own->groups) {
        copy_groups(m->feed, own->groups + own->labels[0].count);
    }
    for (int64_t i = 0; i < s->labels.columns; i++) {
        predictions_add(&own->labels[i], s, logits, i);
    }
    return SB_OK;
}

sb_status measure(const measurement *m, sb_evaluation *e, label_details *details)
{
    SCOPED_ARENA(scratch);
    sb_context *context = m->feed->context;
    own_predictions own = {0};
    evaluation_name_labels(schema_of(m->feed), e);
    e->samples = m->data->row_count;
    e->top = top_of(&schema_of(m->feed)->job->data);
    meter_switch(&context->meter, DOING_OTHER);
    SB_TRY_ALL(context, start_predictions(&scratch, m, e, &own));
    for (int64_t batch = 0; batch < feed_batch_count(m->feed, m->data); batch++) {
        SB_TRY(predict_batch(m, batch, &own));
    }
    meter_switch(&context->meter, DOING_OTHER);
    for (int64_t i = 0; i < e->label_count; i++) {
        const predictions *p = &own.labels[i];
        grouped_scores grouped = {p->scores, own.groups, p->count};
        SB_TRY(metrics_compute(context, p, i, e, details));
        SB_TRY(own.groups ? groups_compute(context, grouped, i, e) : SB_OK);
    }
    return SB_OK;
}

typedef struct group_hasher {
    int64_t key; /* its number in a record */
    int64_t row;
    uint64_t sum;
} group_hasher;

static sb_status hash_group(void *user, const uint32_t *record)
{
    group_hasher *h = user;
    h->sum += random_bits(record_key(record, h->key), (uint64_t)h->row++);
    return SB_OK;
}

sb_status evaluation_digest(const feed *f, const dataset *data, uint64_t *digest)
{
    int64_t top = top_of(&schema_of(f)->job->data);
    *digest = dataset_digest(data);
    if (top == 0) {
        return SB_OK;
    }
    range own = range_share(data->row_count, f->context->rank, f->context->size);
    group_hasher h = {.key = schema_of(f)->layouts[0].eval_group_key, .row = own.begin};
    SB_TRY_ALL(f->context, dataset_scan(data, own, hash_group, &h));
    SB_TRY(comm_sum_hashes(f->context, &h.sum));
    *digest = random_bits(*digest + h.sum, (uint64_t)top);
    return SB_OK;
}

static sb_status list_gap(arena *memory, const sb_evaluation *e, int64_t label,
                          const sb_label_stats *stats, const char *rows, data_warnings *found)
{
    const sb_metrics *m = &e->labels[label];
    bool is_amount = e->kinds[label] == SB_LABEL_AMOUNT;
    if (isnan(stats->mean)) {
        return data_warnings_add(
            memory, found,
            "none of the %" PRId64 " %s rows has a value of \"%s\"%s, so it has no metrics",
            e->samples, rows, m->label, stats->samples > 0 ? " and a weight above 0" : "");
    }
    if (!is_amount && isnan(m->auc)) {
        return data_warnings_add(memory, found,
                                 "the %" PRId64
                                 " %s rows have only one value of \"%s\", so it has no AUC",
                                 stats->samples, rows, m->label);
    }
    if (e->top == 0 || m->groups_with_both > 0) {
        return SB_OK;
    }
    return data_warnings_add(
        memory, found,
        "none of the %" PRId64 " groups of %s rows has %s values of \"%s\", so "
        "%sits NDCG and recall say nothing of the model; give data.eval_group "
        "a column whose values repeat",
        e->groups, rows, e->kinds[label] == SB_LABEL_YES_OR_NO ? "both" : "different", m->label,
        is_amount ? "" : "it has no group AUC, and ");
}

sb_status evaluation_list_gaps(arena *memory, const sb_evaluation *e, const sb_label_stats *stats,
                               const char *rows, data_warnings *found)
{
    for (int64_t i = 0; e->samples > 0 && i < e->label_count; i++) {
        SB_TRY(list_gap(memory, e, i, &stats[i], rows, found));
    }
    return SB_OK;
}
