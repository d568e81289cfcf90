/* Reads each label after the one that it is given, and notes what the cells show of the file. */
#include "data/encode/label_cells.h"

#include "data/encode/cells.h"

enum { MAX_LABEL_BYTES = 64 };

/* A value's bits in `unlisted`. Spellings that match the same listed label have the same bits. */
static uint64_t bits_of_label(span cell, double number)
{
    char folded[MAX_LABEL_BYTES];
    uint64_t hash = hash_span(
        isnan(number) ? span_fold((span){cell.data, min64(cell.length, MAX_LABEL_BYTES)}, folded)
                      : (span){(const char *)&number, sizeof number});
    return UINT64_C(1) << hash % 32 | UINT64_C(1) << (32 + hash / 32 % 32);
}

static sb_status read_cell(encoder *e, int64_t number, parsed_label *parsed)
{
    const label_config *label = &e->record_schema->labels[number];
    span cell = source_cell(&e->source, e->layout->key_count + number);
    sb_status status =
        value_to_label(cell, label, e->record_schema->job->data.missing, e->mark, parsed);
    parse_stats_note_mark(&e->parse_stats, e->source.line, parsed->shown);
    if (!status && e->record_schema->is_first_format &&
        (parsed->value == LABEL_NUMBER || parsed->value == LABEL_EMPTY)) {
        return REFUSE(QUOTED " is not a yes or a no, which a run of format 1 needs", QUOTE(cell));
    }
    if (!status && label_rule_lists_one_side(&label->rule) &&
        parsed->value == (label->rule.positive.count ? LABEL_NEGATIVE : LABEL_POSITIVE)) {
        e->parse_stats.unlisted[number] |= bits_of_label(cell, parsed->number);
    }
    return status;
}

static sb_status read_label(encoder *e, int64_t number, row_labels *labels)
{
    const record_schema *r = e->record_schema;
    int64_t condition = r->label_order.conditions[number];
    label_value given = condition < 0 ? LABEL_POSITIVE : labels->items[condition].value;
    labels->items[number] = (parsed_label){.value = LABEL_EMPTY};
    labels->applies[number] = given == LABEL_POSITIVE;
    if (given == LABEL_NUMBER) {
        return REFUSE(
            "is given \"%s\", which must be a yes or a no, and here is %g; give that label "
            "a threshold",
            r->labels[condition].name, labels->items[condition].number);
    }
    parsed_label parsed = labels->items[number];
    SB_TRY(labels->applies[number] ? read_cell(e, number, &parsed) : SB_OK);
    labels->items[number] = parsed;
    return SB_OK;
}

sb_status label_cells_read(encoder *e, row_labels *labels)
{
    sb_status fault = SB_OK;
    labels->is_useless = e->layout->label_count > 0 && e->record_schema->timeline_count == 0;
    for (int64_t i = 0; i < e->layout->label_count; i++) {
        int64_t number = e->record_schema->label_order.numbers[i];
        sb_status status = read_label(e, number, labels);
        labels->is_dropped |= labels->items[number].value == LABEL_DROPPED;
        labels->is_useless &= labels->items[number].value == LABEL_EMPTY;
        if (status) {
            const char *column = e->record_schema->labels[number].column;
            fault = status_first(fault, status_at(status, "column \"%s\"", column));
        }
    }
    if (labels->is_dropped) {
        sb_status_free(fault);
        return SB_OK;
    }
    return fault;
}

void label_cells_note(encoder *e, const row_labels *labels)
{
    for (int64_t i = 0; i < e->layout->label_count; i++) {
        if (labels->applies[i]) {
            note_sign(e, label_sign(i, labels->items[i].value));
        }
    }
}
