/* make-recording DIR: writes a recording of random batches, with the reference's results in
 * expected/. Its parts also carry dense inputs and labels, for --model. */
#include <stdio.h>

#include "store/recording.h"
#include "store/weights.h"
#include "support/random_batch.h"
#include "support/reference.h"

enum { STEPS = 3, PARTS = 5, DENSE_INPUTS = 2, MAX_TENSORS = 8 };

static const char JOB[] = "tables:\n"
                          "  - {name: items, rows: 50, dim: 8, features: [item, history]}\n"
                          "  - {name: tags, rows: 3, dim: 8, features: [tag, item]}\n"
                          "model: {type: dlrm, bottom: [8], top: [6, 1]}\n"
                          "optimizer:\n"
                          "  sparse: {type: adam, lr: 0.05, eps: 0.01}\n"
                          "  dense: {type: sgd, lr: 0.1}\n";

typedef struct contents {
    tensor tensors[MAX_TENSORS];
    const void *data[MAX_TENSORS];
    int64_t count;
} contents;

static void add(contents *c, tensor t, const void *data)
{
    c->tensors[c->count] = t;
    c->data[c->count++] = data;
}

/* A vector if `rows` is 0. */
static void add_ints(contents *c, const char *name, sb_ints ints, int64_t rows)
{
    tensor t = rows ? float_matrix(name, rows, ints.count / rows) : float_vector(name, ints.count);
    t.type = ints.type == SB_INT32 ? TENSOR_I32 : TENSOR_I64;
    add(c, t, ints.data);
}

static void add_doubles(contents *c, tensor t, const double *values)
{
    float *floats = NEW(float, t.rows *t.columns);
    for (int64_t i = 0; i < t.rows * t.columns; i++) {
        floats[i] = (float)values[i];
    }
    add(c, t, floats);
}

static void save(contents *c, json_t *metadata, const char *path)
{
    span header;
    file *out = NULL;
    MUST(tensor_lay_out(&test_memory, c->tensors, c->count, metadata, &header));
    MUST(file_open(&test_memory, path, FILE_CREATE, &out));
    MUST(file_append(out, header.data, header.length));
    for (int64_t i = 0; i < c->count; i++) {
        MUST(tensor_write_rows(out, &c->tensors[i], 0, c->tensors[i].rows, c->data[i]));
    }
}

static void set_names(json_t *metadata, const char *key, const char *const *names, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_string(names[i]));
    }
    span text;
    MUST(json_own(&test_memory, list));
    MUST(json_print(&test_memory, list, 0, &text));
    json_object_set_new(metadata, key, json_stringn(text.data, (size_t)text.length));
}

static void save_part(dice *d, const sb_batch_arrays *b, sb_matrix gradient, const char *path)
{
    contents c = {0};
    json_t *metadata = json_object();
    MUST(json_own(&test_memory, metadata));
    set_names(metadata, "keys", b->keys, b->key_count);
    add_ints(&c, "values", b->values, 0);
    add_ints(&c, "lengths", b->lengths, 0);
    if (b->weights) {
        add(&c, float_vector("weights", b->weight_count), b->weights);
    }
    if (b->inverse_key_count) {
        set_names(metadata, "inverse_keys", b->inverse_keys, b->inverse_key_count);
        add_ints(&c, "stride_per_key_per_rank", b->stride_per_key_per_rank, b->key_count);
        add_ints(&c, "inverse_indices", b->inverse_indices, b->inverse_key_count);
    }
    float *labels = NEW(float, gradient.rows);
    for (int64_t i = 0; i < gradient.rows; i++) {
        labels[i] = (float)roll(d, 2);
    }
    add(&c, float_matrix("grad", gradient.rows, gradient.columns), gradient.data);
    add(&c, float_matrix("dense", gradient.rows, DENSE_INPUTS),
        roll_floats(d, gradient.rows * DENSE_INPUTS));
    add(&c, float_vector("labels", gradient.rows), labels);
    save(&c, metadata, path);
}

static const char *in_folder(const char *folder, const char *name)
{
    const char *path = NULL;
    MUST(path_join(&test_memory, folder, name, &path));
    return path;
}

static void save_weights(const reference *r, const char *folder)
{
    contents c = {0};
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        const char *name = NULL;
        MUST(arena_print(&test_memory, &name, "embedding_bags.%s.weight", t->table.name));
        add_doubles(&c, float_matrix(name, t->table.rows, t->table.dim), t->weights);
    }
    save(&c, NULL, in_folder(folder, "weights.safetensors"));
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

        contents expected = {0};
        add_doubles(&expected, float_matrix("pooled", sample_count, r->width),
                    reference_pass(r, &batch, gradient));
        MUST(recording_part_path(&test_memory, in_folder(folder, "expected"), step, part, &path));
        save(&expected, NULL, path);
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
    MUST(file_replace(in_folder(folder, "job.yaml"), JOB, sizeof JOB - 1));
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
