/* Transposes records, which go by sample, into a batch, which goes by feature. Each record has a
 * cursor, which moves on by one bag for each feature. */
#include "data/encode/decoder.h"

#include "data/encode/quantiles.h"

sb_status decoder_tables(arena *memory, const decoder *d, sb_table **tables)
{
    const sb_job *job = d->record_schema.job;
    SB_TRY(job_copy_tables(memory, job, tables));
    int64_t first_input = 0;
    for (int64_t t = 0; t < job->tables.count; t++) {
        sb_table *table = &(*tables)[t];
        table->features = d->record_schema.feature_names + first_input;
        table->pooling = decoder_pooling(table, d->record_schema.weighs_ids);
        first_input += table->feature_count;
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            table->rows = vocabulary_size(&d->codebook.vocabularies[t]) + 1;
        }
    }
    return SB_OK;
}

static sb_status reserve(arena *memory, const decoder *d, int64_t count, decoded *out)
{
    const record_schema *r = &d->record_schema;
    samples *s = &out->samples;
    s->count = count;
    SB_TRY(matrix_reserve(memory, &s->labels, count, r->layouts[0].label_count));
    if (r->layouts[0].has_weight) {
        SB_TRY(RESERVE(memory, s->weights, count));
    }
    SB_TRY(matrix_reserve(memory, &s->dense, count, r->dense.input_count));
    SB_TRY(RESERVE(memory, out->lengths, r->input_count * count));
    SB_TRY(RESERVE(memory, out->misses.ids, r->input_count));
    SB_TRY(RESERVE(memory, out->misses.unknown, r->input_count));
    SB_TRY(RESERVE(memory, out->misses.unmatched, r->layout_count));
    SB_TRY(RESERVE(memory, out->histories, r->timeline_count));
    SB_TRY(RESERVE(memory, out->views, r->layout_count + r->timeline_count));
    for (int64_t index = 0; index < r->layout_count + r->timeline_count; index++) {
        record_view *view = &out->views[index];
        SB_TRY(RESERVE(memory, view->records, count));
        SB_TRY(RESERVE(memory, view->cursors, count));
        SB_TRY(RESERVE(memory, view->inverse, count));
    }
    for (int64_t index = 1; index < r->layout_count; index++) {
        SB_TRY(RESERVE(memory, out->views[index].places, d->side_tables[index].records.count));
    }
    return SB_OK;
}

static void view_own_records(const record_list *records, record_view *view)
{
    const uint32_t *record = records->words;
    view->words = records->word_count;
    for (view->count = 0; view->count < records->count; record += record[0]) {
        view->inverse[view->count] = (int32_t)view->count;
        view->records[view->count++] = record;
    }
}

/* Lists each row of the side table once, and leaves `places` zero for the next batch. */
static void view_side_records(const side_table *t, int64_t index, decoded *out)
{
    const record_view *own = &out->views[0];
    record_view *view = &out->views[index];
    view->count = view->words = 0;
    for (int64_t i = 0; i < own->count; i++) {
        int64_t row = side_table_row(t, record_key(own->records[i], index - 1));
        if (!view->places[row]) {
            view->records[view->count] = side_table_record(t, row);
            view->words += view->records[view->count][0];
            view->places[row] = (int32_t)++view->count;
        }
        view->inverse[i] = view->places[row] - 1;
        out->misses.unmatched[index] += row == 0;
    }
    for (int64_t i = 0; i < view->count; i++) {
        view->places[side_table_row(t, record_key(view->records[i], 0))] = 0;
    }
}

/* Adds to `*id_count` a bound on the ids of the histories. */
static sb_status view_histories(arena *memory, const decoder *d, const record_list *records,
                                decoded *out, int64_t *id_count)
{
    const record_schema *r = &d->record_schema;
    for (int64_t t = 0; t < r->timeline_count; t++) {
        history_query query = {r, t, d->logs[t]};
        record_view *view = &out->views[r->layout_count + t];
        query.log.held_out.length = out->is_held_out ? query.log.held_out.length : 0;
        SB_TRY(history_bags_make(memory, query, records, &out->histories[t]));
        view_own_records(&out->histories[t].records, view);
        for (int64_t i = 0; i < view->count; i++) {
            view->cursors[i] = (const uint8_t *)(view->records[i] + 1);
        }
        *id_count += out->histories[t].most_ids;
    }
    return SB_OK;
}

static const record_view *view_of(const record_schema *r, const decoded *out, const input *in)
{
    return &out->views[in->history ? r->layout_count + in->timeline_number : in->layout_index];
}

static void skip_bags(record_view view, int64_t id_bytes)
{
    for (int64_t i = 0; i < view.count; i++) {
        view.cursors[i] = record_skip_bag(view.cursors[i], id_bytes);
    }
}

/* Copies the labels, weights and dense values, and points the cursors at the first bags. */
static void take_numbers(const dense_scaling *scaling, const record_layout *layout,
                         record_view *view, const samples *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        const uint32_t *record = view->records[view->inverse[i]];
        const uint32_t *numbers = record + layout_numbers_at(layout);
        for (int64_t k = 0; k < layout->label_count; k++) {
            matrix_row(s->labels, i)[k] = record_number(numbers++);
        }
        if (layout->has_weight) {
            s->weights[i] = record_number(numbers);
        }
        dense_scaling_take(scaling, layout, record, matrix_row(s->dense, i));
    }
    for (int64_t i = 0; i < view->count; i++) {
        view->cursors[i] = (const uint8_t *)(view->records[i] + layout_bags_at(layout));
    }
}

/* Returns the number of ids. */
static int64_t take_bags(record_view view, int64_t id_bytes, int32_t *lengths, int64_t *ids)
{
    int64_t count = 0;
    for (int64_t i = 0; i < view.count; i++) {
        int64_t length = record_take_bag(&view.cursors[i], id_bytes, ids + count);
        lengths[i] = (int32_t)length;
        count += length;
    }
    return count;
}

static void make_mean(float *weights, int64_t count)
{
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        total += fabsf(weights[i]);
    }
    for (int64_t i = 0; total > 0 && i < count; i++) {
        weights[i] = (float)(weights[i] / total);
    }
}

/* The cursors have just passed the input's bags. */
static void take_weights(record_view view, const input *in, const int32_t *lengths, float *weights)
{
    for (int64_t i = 0; i < view.count; weights += lengths[i++]) {
        const uint8_t *id = view.cursors[i] - lengths[i] * in->id_bytes;
        for (int64_t k = 0; k < lengths[i]; k++, id += in->id_bytes) {
            weights[k] = in->id_bytes == WEIGHTED_ID_BYTES ? record_weight(id) : 1;
        }
        if (in->is_mean) {
            make_mean(weights, lengths[i]);
        }
    }
}

/* Turns the ids of records into those of the table. Returns how many a vocabulary lacks. */
static int64_t translate(const decoder *d, const input *in, int64_t *ids, int64_t count)
{
    const codebook *book = &d->codebook;
    if (in->table->ids == IDS_VOCABULARY) {
        return vocabulary_translate(&book->vocabularies[in->table_index],
                                    &d->record_schema.job->data, ids, count);
    }
    for (int64_t i = 0; in->table->ids == IDS_QUANTILE && i < count; i++) {
        ids[i] =
            bucket_of(book->bounds[in->table_index], in->table->table.rows, record_double(&ids[i]));
    }
    return 0;
}

static sb_int_type id_type(const record_schema *r)
{
    bool is_wide = false;
    for (int64_t feature = 0; feature < r->input_count; feature++) {
        const sb_table *table = &r->inputs[feature].table->table;
        is_wide |= table->keyed || table->rows > INT32_MAX;
    }
    return is_wide ? SB_INT64 : SB_INT32;
}

static void put_ids(char *to, sb_int_type type, const int64_t *ids, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        ints_put(to, type, i, ids[i]);
    }
}

static void take_features(const decoder *d, team reader, decoded *out)
{
    const record_schema *r = &d->record_schema;
    int64_t bag_count = 0;
    int64_t id_count = 0;
    int64_t *ids = out->ids;
    sb_int_type type = id_type(r);
    for (int64_t feature = 0; feature < r->input_count; feature++) {
        const input *in = &r->inputs[feature];
        record_view view = *view_of(r, out, in);
        if (in->history) {
            skip_bags(out->views[in->layout_index], in->id_bytes);
        }
        int64_t count = take_bags(view, in->id_bytes, out->lengths + bag_count, ids);
        if (r->weighs_ids) {
            take_weights(view, in, out->lengths + bag_count, out->weights + id_count);
        }
        out->misses.unknown[feature] += translate(d, in, ids, count);
        put_ids(out->values + ints_bytes(type, id_count), type, ids, count);
        out->misses.ids[feature] += count;
        bag_count += view.count;
        id_count += count;
        team_pause(reader);
    }
    out->samples.batch.arrays = (sb_batch_arrays){.keys = r->feature_names,
                                                  .key_count = r->input_count,
                                                  .lengths = {out->lengths, bag_count, SB_INT32},
                                                  .values = {out->values, id_count, type},
                                                  .weights = out->weights,
                                                  .weight_count = r->weighs_ids ? id_count : 0};
}

/* An upper bound: as if all bags of a layout had its narrowest packed ids. */
static int64_t most_ids(const record_schema *r, const record_view *views)
{
    int64_t count = 0;
    for (int64_t index = 0; index < r->layout_count; index++) {
        const record_layout *layout = &r->layouts[index];
        int64_t shortest = MAX_ID_BYTES;
        for (int64_t i = 0; i < layout->inputs.count; i++) {
            shortest = min64(shortest, r->inputs[layout->inputs.items[i]].id_bytes);
        }
        count += (views[index].words - views[index].count * layout_bags_at(layout)) * WORD_BYTES /
                 shortest;
    }
    return count;
}

sb_status decoded_make_variable(arena *memory, const record_schema *r, decoded *out)
{
    int64_t count = out->samples.count;
    SB_TRY(RESERVE(memory, out->strides, r->input_count));
    SB_TRY(RESERVE(memory, out->inverses, r->input_count * count));
    for (int64_t feature = 0; feature < r->input_count; feature++) {
        const record_view *view = view_of(r, out, &r->inputs[feature]);
        out->strides[feature] = (int32_t)view->count;
        memcpy(out->inverses + feature * count, view->inverse,
               (size_t)count * sizeof *view->inverse);
    }
    sb_batch_arrays *arrays = &out->samples.batch.arrays;
    arrays->stride_per_key_per_rank = (sb_ints){out->strides, r->input_count, SB_INT32};
    arrays->inverse_keys = r->feature_names;
    arrays->inverse_key_count = r->input_count;
    arrays->inverse_indices = (sb_ints){out->inverses, r->input_count * count, SB_INT32};
    return SB_OK;
}

sb_status decoder_make_batch(arena *memory, const decoder *d, const record_list *records,
                             team reader, decoded *out)
{
    const record_schema *r = &d->record_schema;
    SB_TRY(reserve(memory, d, records->count, out));
    out->misses.rows += records->count;
    view_own_records(records, &out->views[0]);
    for (int64_t index = 1; index < r->layout_count; index++) {
        view_side_records(&d->side_tables[index], index, out);
    }
    int64_t id_room = most_ids(r, out->views);
    SB_TRY(view_histories(memory, d, records, out, &id_room));
    SB_TRY(RESERVE_AMPLY(memory, out->ids, id_room));
    SB_TRY(RESERVE_AMPLY(memory, out->values, ints_bytes(id_type(r), id_room)));
    SB_TRY(r->weighs_ids ? RESERVE_AMPLY(memory, out->weights, id_room) : SB_OK);
    for (int64_t index = 0; index < r->layout_count; index++) {
        take_numbers(&d->codebook.dense, &r->layouts[index], &out->views[index], &out->samples);
    }
    dense_scaling_finish(&d->codebook.dense, out->samples.dense);
    take_features(d, reader, out);
    return r->layout_count > 1 ? decoded_make_variable(memory, r, out) : SB_OK;
}
