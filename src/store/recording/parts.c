/* Reads a rank's parts of a recorded step as one batch, and writes or checks their outputs. */
#include "store/recording/parts.h"

#include "batch/by_samples.h"
#include "batch/file.h"
#include "batch/fit.h"
#include "job/labels.h"

/* Reads a tensor of the wanted shape, and puts its rows after the first `kept` of `*all`. */
static sb_status append_any_rows(arena *memory, const tensor_file *from, tensor wanted,
                                 int64_t kept, float **all)
{
    SB_TRY(tensor_find_shaped(from, &wanted));
    SB_TRY(RESERVE(memory, *all, (kept + wanted.rows) * wanted.columns));
    return tensor_read_rows(from->file, &wanted, 0, wanted.rows, *all + kept * wanted.columns);
}

/* The same for finite numbers. */
static sb_status append_rows(arena *memory, const tensor_file *from, tensor wanted, int64_t kept,
                             float **all)
{
    SB_TRY(append_any_rows(memory, from, wanted, kept, all));
    const float *added = *all + kept * wanted.columns;
    int64_t bad = floats_find_not_finite(added, wanted.rows * wanted.columns);
    if (bad >= 0) {
        return REFUSE("%s: tensor \"%s\", row %" PRId64 ": %g is not finite", from->file->path,
                      wanted.name, bad / wanted.columns, added[bad]);
    }
    return SB_OK;
}

/* If any part has sample weights, the samples of the other parts get a weight of 1. */
static sb_status append_weights(arena *memory, const tensor_file *from, int64_t count, samples *s)
{
    bool has_own = tensor_file_has(from, "sample_weights");
    int64_t first_unset = s->weights ? s->count : 0;
    if (!has_own && !s->weights) {
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, s->weights, s->count + count));
    for (int64_t i = first_unset; i < s->count + count; i++) {
        s->weights[i] = 1;
    }
    return has_own ? append_rows(memory, from, float_vector("sample_weights", count), s->count,
                                 &s->weights)
                   : SB_OK;
}

/* Makes a label NaN where the one that it is given is not 1, and checks the others. */
static sb_status settle_labels(const data_config *data, const char *path, sb_matrix labels)
{
    static const double LIMITS[][2] = {[LOSS_LOGISTIC] = {0, 1},
                                       [LOSS_SQUARED] = {-MOST_AMOUNT, MOST_AMOUNT},
                                       [LOSS_POISSON] = {0, MOST_AMOUNT}};
    label_order order = data_label_order(data);
    for (const int64_t *k = order.numbers; k < order.numbers + labels.columns; k++) {
        const double *limits = LIMITS[data_label(data, *k).loss];
        int64_t condition = order.conditions[*k];
        for (int64_t i = 0; i < labels.rows; i++) {
            float *row = matrix_row(labels, i);
            row[*k] = condition < 0 || row[condition] == 1 ? row[*k] : NAN;
            if (row[*k] < (float)limits[0] || row[*k] > (float)limits[1]) {
                return REFUSE("%s: label %g of sample %" PRId64 " is not between %g and %g", path,
                              row[*k], i, limits[0], limits[1]);
            }
        }
    }
    return SB_OK;
}

static sb_status append_model_inputs(arena *memory, const tensor_file *from,
                                     const data_config *data, int64_t count, samples *s)
{
    if (s->dense.columns > 0 || tensor_file_has(from, "dense")) {
        SB_TRY(append_rows(memory, from, float_matrix("dense", count, s->dense.columns), s->count,
                           &s->dense.data));
    }
    int64_t heads = s->labels.columns;
    SB_TRY(append_any_rows(memory, from, float_columns("labels", count, heads), s->count,
                           &s->labels.data));
    SB_TRY(settle_labels(data, from->file->path,
                         matrix_of(s->labels.data + s->count * heads, count, heads)));
    return append_weights(memory, from, count, s);
}

typedef struct step_reader {
    const recording *recording;
    const table_set *tables;
    arena *memory;       /* of the result */
    arena *parts_memory; /* of the parts' batches, until they are joined */
    recorded_step *read;
} step_reader;

static sb_status read_part(const step_reader *r, int64_t part, batch_view *view)
{
    SCOPED_ARENA(open_file);
    tensor_file from;
    sb_batch batch;
    SB_TRY(recording_open_part(&open_file, r->recording->folder, r->read->step, part, &from));
    SB_TRY(batch_read(r->parts_memory, &from, &batch, r->parts_memory, view));
    SB_TRY(status_at(fit_batch(view, r->tables), "%s", from.file->path));

    samples *s = &r->read->samples;
    if (r->recording->for_model) {
        SB_TRY(append_model_inputs(r->memory, &from, r->recording->data, view->sample_count, s));
    } else {
        tensor gradient = float_matrix("grad", view->sample_count, s->gradient.columns);
        SB_TRY(append_rows(r->memory, &from, gradient, s->count, &s->gradient.data));
    }
    s->count += view->sample_count;
    return SB_OK;
}

sb_status parts_read(arena *memory, const recording *r, const table_set *tables, bool expands,
                     recorded_step *read)
{
    SCOPED_ARENA(parts_memory);
    samples *s = &read->samples;
    *s = (samples){.dense = matrix_of(NULL, 0, r->dense_inputs),
                   .labels = matrix_of(NULL, 0, data_label_count(r->data)),
                   .gradient = matrix_of(NULL, 0, tables->width)};
    step_reader reader = {r, tables, memory, &parts_memory, read};
    int64_t count = range_size(read->parts);
    batch_view *views = NULL;
    SB_TRY(RESERVE(&parts_memory, views, count));
    SB_TRY(RESERVE(memory, read->part_samples, count));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(read_part(&reader, read->parts.begin + i, &views[i]));
        read->part_samples[i] = views[i].sample_count;
    }
    if (r->for_model) {
        s->dense.rows = s->labels.rows = s->count;
    } else {
        s->gradient.rows = s->count;
    }

    blueprint joined;
    SB_TRY(blueprint_join(&parts_memory, views, count, tables->feature_names, tables->name_count,
                          &joined));
    if (expands) {
        blueprint_expand(&joined);
    }
    return batch_assemble(memory, &joined, &s->batch);
}

static sb_status write_part(const samples *s, const batch_view *view, range chosen,
                            const char *path)
{
    SCOPED_ARENA(scratch);
    blueprint slice;
    sb_batch batch;
    batch_extras extras = {.metadata = json_pack("{s:s}", MODEL_METADATA, "true")};
    SB_TRY(json_own(&scratch, extras.metadata));
    SB_TRY(blueprint_slice(&scratch, view, chosen, &slice));
    SB_TRY(batch_assemble(&scratch, &slice, &batch));
    if (s->dense.columns > 0) {
        batch_extras_add(&extras, float_matrix("dense", range_size(chosen), s->dense.columns),
                         matrix_row(s->dense, chosen.begin));
    }
    batch_extras_add(&extras, float_columns("labels", range_size(chosen), s->labels.columns),
                     matrix_row(s->labels, chosen.begin));
    if (s->weights) {
        batch_extras_add(&extras, float_vector("sample_weights", range_size(chosen)),
                         s->weights + chosen.begin);
    }
    return batch_write(&batch, &extras, path);
}

sb_status parts_write(const char *folder, const recorded_step *written)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, &written->samples.batch, &view));
    range chosen = {0, 0};
    for (int64_t i = 0; i < range_size(written->parts); i++) {
        const char *path = NULL;
        chosen = (range){chosen.end, chosen.end + written->part_samples[i]};
        SB_TRY(
            recording_part_path(&scratch, folder, written->step, written->parts.begin + i, &path));
        SB_TRY(write_part(&written->samples, &view, chosen, path));
    }
    return SB_OK;
}

static sb_status deliver_part(const delivery *d, int64_t step, int64_t part, sb_matrix rows)
{
    SCOPED_ARENA(scratch);
    tensor output = d->is_logits ? float_columns("logits", rows.rows, rows.columns)
                                 : float_matrix("pooled", rows.rows, rows.columns);
    tensor_slice all = slice_of_all(0, &output, rows.data);
    slice_list list = {&output, 1, &all, .slice_count = 1};
    const char *path = NULL;
    if (d->out) {
        SB_TRY(recording_part_path(&scratch, d->out, step, part, &path));
        SB_TRY(slices_write(&list, path));
    }
    if (d->expected) {
        SB_TRY(recording_part_path(&scratch, d->expected, step, part, &path));
        SB_TRY(slices_compare(&list, path, d->comparison));
    }
    return SB_OK;
}

sb_status parts_deliver(const recorded_step *step, const delivery *d)
{
    int64_t first = 0;
    for (int64_t i = 0; i < range_size(step->parts); i++) {
        sb_matrix rows =
            matrix_of(matrix_row(d->output, first), step->part_samples[i], d->output.columns);
        SB_TRY(deliver_part(d, step->step, step->parts.begin + i, rows));
        first += rows.rows;
    }
    return SB_OK;
}
