/* Finds a recording's files, and reads a rank's share of a step. */
#include "store/recording.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>

#include "batch/join.h"
#include "batch/read.h"

static const char *const PART_TENSORS[] = {
    "values",          "lengths", "weights", "stride_per_key_per_rank",
    "inverse_indices", "grad",    "dense",   "labels",
};

sb_status recording_part_path(arena *memory, const char *folder, int64_t step, int64_t part,
                              const char **path)
{
    const char *name = NULL;
    SB_TRY(arena_print(memory, &name, "step-%04" PRId64 ".part-%04" PRId64 ".safetensors", step,
                       part));
    return path_join(memory, folder, name, path);
}

/* Reads `prefix` and a number from the front of `*text`. */
static bool take_number(const char **text, const char *prefix, int64_t *number)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0) {
        return false;
    }
    span digits = {*text + strlen(prefix), 0};
    digits.length = (int64_t)strspn(digits.data, "0123456789");
    *text = digits.data + digits.length;
    return span_to_int64(digits, number) && *number < INT32_MAX;
}

static sb_status count_files(recording *r)
{
    DIR *folder = opendir(r->folder);
    if (!folder) {
        return REFUSE("%s: cannot open the recording's folder: %s", r->folder, strerror(errno));
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        int64_t step = 0;
        int64_t part = 0;
        if (take_number(&name, "step-", &step) && take_number(&name, ".part-", &part) &&
            strcmp(name, ".safetensors") == 0) {
            r->step_count = max64(r->step_count, step + 1);
            r->part_count = max64(r->part_count, part + 1);
        }
    }
    closedir(folder);
    return SB_OK;
}

static sb_status require_part(const recording *r, int64_t step, int64_t part)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(recording_part_path(&scratch, r->folder, step, part, &path));
    return path_exists(path)
               ? SB_OK
               : REFUSE("%s: is missing; a recording has every part of every step", path);
}

static sb_status open_part(arena *memory, const recording *r, int64_t step, int64_t part,
                           tensor_file *opened)
{
    const char *path = NULL;
    SB_TRY(recording_part_path(memory, r->folder, step, part, &path));
    return tensor_file_open(memory, path, opened);
}

bool recording_is_in(const char *folder)
{
    SCOPED_ARENA(scratch);
    tensor_file first;
    sb_status status = open_part(&scratch, &(recording){.folder = folder}, 0, 0, &first);
    bool has_batch = !status && tensor_file_has(&first, "values");
    sb_status_free(status);
    return has_batch;
}

/* Every rank learns what the parts hold from the first, since a rank may have none of its own. */
static sb_status survey_first_part(recording *r)
{
    SCOPED_ARENA(scratch);
    tensor_file first;
    tensor dense = {0};
    SB_TRY(open_part(&scratch, r, 0, 0, &first));
    if (!r->for_model && !tensor_file_has(&first, "grad") && tensor_file_has(&first, "labels")) {
        return REFUSE("%s: has labels and no tensor \"grad\"; replay it with --model",
                      first.file->path);
    }
    if (r->for_model && tensor_file_has(&first, "dense")) {
        SB_TRY(tensor_find_floats(&first, "dense", 2, &dense));
    }
    r->dense_inputs = dense.columns;
    return SB_OK;
}

sb_status recording_open(const char *folder, bool for_model, recording *r)
{
    *r = (recording){.folder = folder, .for_model = for_model};
    SB_TRY(count_files(r));
    SB_TRY(require_part(r, 0, 0));
    for (int64_t i = 0; i < r->step_count * r->part_count; i++) {
        SB_TRY(require_part(r, i / r->part_count, i % r->part_count));
    }
    return survey_first_part(r);
}

/* Reads a tensor of the wanted shape, and puts its rows after the first `kept` of `*all`. */
static sb_status append_rows(arena *memory, const tensor_file *from, tensor wanted, int64_t kept,
                             float **all)
{
    SB_TRY(tensor_find_shaped(from, &wanted));
    SB_TRY(RESERVE(memory, *all, (kept + wanted.rows) * wanted.columns));
    float *added = *all + kept * wanted.columns;
    SB_TRY(tensor_read_rows(from->file, &wanted, 0, wanted.rows, added));
    for (int64_t i = 0; i < wanted.rows * wanted.columns; i++) {
        if (!isfinite(added[i])) {
            return REFUSE("%s: tensor \"%s\", row %" PRId64 ": %g is not finite", from->file->path,
                          wanted.name, i / wanted.columns, added[i]);
        }
    }
    return SB_OK;
}

static sb_status append_model_inputs(arena *memory, const tensor_file *from, int64_t count,
                                     samples *s)
{
    if (s->dense.columns > 0 || tensor_file_has(from, "dense")) {
        SB_TRY(append_rows(memory, from, float_matrix("dense", count, s->dense.columns), s->count,
                           &s->dense.data));
    }
    SB_TRY(append_rows(memory, from, float_vector("labels", count), s->count, &s->labels));
    for (int64_t i = 0; i < count; i++) {
        float label = s->labels[s->count + i];
        if (label < 0 || label > 1) {
            return REFUSE("%s: label %g of sample %" PRId64 " is not between 0 and 1",
                          from->file->path, label, i);
        }
    }
    return SB_OK;
}

typedef struct step_reader {
    const recording *recording;
    const table_set *tables;
    arena *memory;       /* of the result */
    arena *parts_memory; /* of the parts' batches, until they are joined */
    samples *samples;
} step_reader;

static sb_status read_part(const step_reader *r, int64_t step, int64_t part, batch_view *view)
{
    SCOPED_ARENA(open_file);
    tensor_file from;
    sb_batch batch;
    SB_TRY(open_part(&open_file, r->recording, step, part, &from));
    SB_TRY(tensor_file_allow_only(&from, PART_TENSORS, COUNT_OF(PART_TENSORS)));
    SB_TRY(batch_read(r->parts_memory, &from, &batch));
    SB_TRY(
        status_at(batch_validate(r->parts_memory, &batch, r->tables, view), "%s", from.file->path));

    samples *s = r->samples;
    SB_TRY(r->recording->for_model
               ? append_model_inputs(r->memory, &from, view->sample_count, s)
               : append_rows(r->memory, &from,
                             float_matrix("grad", view->sample_count, s->gradient.columns),
                             s->count, &s->gradient.data));
    s->count += view->sample_count;
    return SB_OK;
}

sb_status recording_read_step(arena *memory, const recording *r, const table_set *tables,
                              int64_t step, range parts, recorded_step *read)
{
    *read = (recorded_step){.parts = parts,
                            .samples.dense = matrix_of(NULL, 0, r->dense_inputs),
                            .samples.gradient = matrix_of(NULL, 0, tables->width)};
    SCOPED_ARENA(parts_memory);
    step_reader reader = {r, tables, memory, &parts_memory, &read->samples};
    batch_view *views = NULL;
    SB_TRY(RESERVE(&parts_memory, views, range_size(parts)));
    SB_TRY(RESERVE(memory, read->part_samples, range_size(parts)));
    for (int64_t i = 0; i < range_size(parts); i++) {
        SB_TRY(read_part(&reader, step, parts.begin + i, &views[i]));
        read->part_samples[i] = views[i].sample_count;
    }
    (r->for_model ? &read->samples.dense : &read->samples.gradient)->rows = read->samples.count;
    return batch_join(memory, views, range_size(parts), tables, &read->samples.batch);
}
