/* Keeps this rank's predictions of every batch, and then computes the metrics of all ranks'. */
#include "run/evaluate/measure.h"

#include "eval/groups.h"
#include "eval/metrics.h"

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
static sb_status reserve(arena *memory, const measurement *m, const sb_evaluation *e,
                         own_predictions *own)
{
    int64_t most = m->data->row_count / m->feed->context->size + feed_batch_count(m->feed, m->data);
    for (int64_t i = 0; i < e->label_count; i++) {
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

sb_status measure(const measurement *m, sb_evaluation *e, label_curves *curves)
{
    SCOPED_ARENA(scratch);
    sb_context *context = m->feed->context;
    own_predictions own = {0};
    evaluation_name_labels(schema_of(m->feed), e);
    e->samples = m->data->row_count;
    e->top = top_of(&schema_of(m->feed)->job->data);
    meter_switch(&context->meter, DOING_OTHER);
    SB_TRY_ALL(context, reserve(&scratch, m, e, &own));
    for (int64_t batch = 0; batch < feed_batch_count(m->feed, m->data); batch++) {
        SB_TRY(predict_batch(m, batch, &own));
    }
    meter_switch(&context->meter, DOING_OTHER);
    for (int64_t i = 0; i < e->label_count; i++) {
        const predictions *p = &own.labels[i];
        grouped_scores grouped = {p->scores, own.groups, p->count};
        SB_TRY(metrics_compute(context, p, &e->labels[i], &curves->labels[i]));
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

sb_status evaluation_list_gaps(arena *memory, const sb_evaluation *e, const char *kind,
                               data_warnings *found)
{
    for (const sb_metrics *m = e->labels; e->samples > 0 && m < e->labels + e->label_count; m++) {
        if (isnan(m->auc)) {
            SB_TRY(data_warnings_add(memory, found,
                                     "the %" PRId64
                                     " %s rows have only one value of \"%s\", so it has no AUC",
                                     e->samples, kind, m->label));
        } else if (e->top > 0 && m->groups_with_both == 0) {
            SB_TRY(data_warnings_add(
                memory, found,
                "none of the %" PRId64 " groups of %s rows has both values of \"%s\", so it has no "
                "group AUC, and its NDCG and recall say nothing of the model; give data.eval_group "
                "a column whose values repeat",
                e->groups, kind, m->label));
        }
    }
    return SB_OK;
}
