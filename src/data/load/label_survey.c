/* Each rank takes the moments of the labels in its share of the rows. */
#include "data/load/label_survey.h"

#include "comm/agreement.h"

typedef struct label_moments {
    const record_layout *layout;
    moments items[SB_MAX_LABELS];
} label_moments;

static sb_status add_record(void *user, const uint32_t *record)
{
    label_moments *own = user;
    const record_layout *layout = own->layout;
    const uint32_t *labels = record + layout_numbers_at(layout);
    bool counts = !layout->has_weight || record_number(labels + layout->label_count) > 0;
    for (int64_t i = 0; counts && i < layout->label_count; i++) {
        moments_add(&own->items[i], record_number(labels + i));
    }
    return SB_OK;
}

sb_status label_survey_take(sb_context *context, const record_layout *layout, const dataset *train,
                            label_survey *s)
{
    label_moments own = {.layout = layout};
    *s = (label_survey){0};
    for (int64_t i = 0; i < layout->label_count; i++) {
        own.items[i] = NO_MOMENTS;
        s->is_taken |= parse_stats_yes_or_no(&train->stored, i) < train->stored.rows;
    }
    if (!s->is_taken) {
        return SB_OK;
    }
    range share = range_share(train->row_count, context->rank, context->size);
    SB_TRY_ALL(context, dataset_scan(train, share, add_record, &own));
    return moments_unite(context, own.items, (int)layout->label_count, s->spreads);
}
