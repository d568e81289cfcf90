/* make-recording DIR: writes a recording of random batches, with the reference's results in
 * expected/. Its parts also carry dense inputs and labels, for --model. */
#include <stdio.h>

#include "base/draft.h"
#include "base/folder.h"
#include "batch/file.h"
#include "store/recording/recording.h"
#include "store/weights.h"
#include "support/random_batch.h"
#include "support/reference.h"

enum { STEPS = 3, PARTS = 5, DENSE_INPUTS = 2 };

static const char JOB[] = "tables:\n"
                          "  - {name: items, rows: 50, dim: 8, features: [item, history]}\n"
                          "  - {name: tags, rows: 3, dim: 8, features: [tag, item]}\n"
                          "model: {type: dlrm, bottom: [8], top: [6, 1]}\n"
                          "optimizer:\n"
                          "  sparse: {type: adam, lr: 0.05, eps: 0.01}\n"
                          "  dense: {type: sgd, lr: 0.1}\n";

static void add_doubles(slice_list *list, tensor t, const double *values)
{
    float *floats = NEW(float, (t.rows * t.columns));
    for (int64_t i = 0; i < t.rows * t.columns; i++) {
        floats[i] = (float)values[i];
    }
    MUST(slices_add_whole(&test_memory, list, t, floats, false));
}

static void save_part(dice *d, const sb_batch_arrays *b, sb_matrix gradient, const char *path)
{
    float *labels = NEW(float, gradient.rows);
    for (int64_t i = 0; i < gradient.rows; i++) {
        labels[i] = (float)roll(d, 2);
    }
    batch_extras extras = {0};
    batch_extras_add(&extras, float_matrix("grad", gradient.rows, gradient.columns), gradient.data);
    batch_extras_add(&extras, float_matrix("dense", gradient.rows, DENSE_INPUTS),
                     roll_floats(d, gradient.rows * DENSE_INPUTS));
    batch_extras_add(&extras, float_vector("labels", gradient.rows), labels);
    MUST(batch_write(&(sb_batch){.arrays = *b}, &extras, path));
}

static const char *in_folder(const char *folder, const char *name)
{
    const char *path = NULL;
    MUST(path_join(&test_memory, folder, name, &path));
    return path;
}

static void save_weights(const reference *r, const char *folder)
{
    slice_list list = {0};
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        const char *name = NULL;
        MUST(arena_print(&test_memory, &name, "embedding_bags.%s.weight", t->table.name));
        add_doubles(&list, float_matrix(name, t->table.rows, t->table.dim), t->weights);
    }
    MUST(slices_write(&list, in_folder(folder, "weights.safetensors")));
}

static void record_step(dice *d, const sb_table *tables, reference *r, const char *folder, int step)
{
    for (int part = 0; part < PARTS; part++) {
        int64_t sample_count = part == step ? 0 : 1 + roll(d, 12);
        sb_batch_arrays batch = random_batch(d, tables, r->table_count, sample_count);
        sb_matrix gradient =
            matrix_of(roll_floats(d, sample_count * r->width), sample_count, r->width);
        const char *path = NULL;
        MUST(recording_part_path(&test_memory, folder, step, part, &path));
        save_part(d, &batch, gradient, path);

        slice_list expected = {0};
        add_doubles(&expected, float_matrix("pooled", sample_count, r->width),
                    reference_pass(r, &batch, gradient));
        MUST(recording_part_path(&test_memory, in_folder(folder, "expected"), step, part, &path));
        MUST(slices_write(&expected, path));
    }
    reference_update(r);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: make-recording DIR\n");
        return 2;
    }
    const char *folder = argv[1];
    const sb_job *job = NULL;
    sb_table *tables = NULL;
    MUST(folder_create(in_folder(folder, "expected")));
    MUST(file_replace(in_folder(folder, "job.yaml"), &(span){JOB, sizeof JOB - 1}, 1));
    MUST(job_load(&test_memory, in_folder(folder, "job.yaml"), NULL, &job));
    MUST(job_copy_tables(&test_memory, job, &tables));

    dice d = {.seed = 1};
    reference r = reference_create(tables, job->tables.count, job->optimizer.sparse);
    for (reference_table *t = r.tables; t < r.tables + r.table_count; t++) {
        int64_t size = t->table.rows * t->table.dim;
        t->weights = as_doubles(roll_floats(&d, size), size);
    }
    save_weights(&r, folder);
    for (int step = 0; step < STEPS; step++) {
        record_step(&d, tables, &r, folder, step);
    }
    save_weights(&r, in_folder(folder, "expected"));
    arena_release(&test_memory);
    return 0;
}
