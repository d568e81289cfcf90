/* Lists, reads and hashes those tensors, always in the same order. */
#include "store/scaling_tensors.h"

#include <float.h>

#include "base/random.h"

#define LOWS "dense.lows"

typedef struct held_tensor {
    tensor shape;
    void *data;
} held_tensor;

enum { MOST_DENSE_TENSORS = 6 };

typedef struct dense_tensors {
    held_tensor items[MOST_DENSE_TENSORS];
    int count;
} dense_tensors;

static tensor double_vector(const char *name, int64_t rows)
{
    return (tensor){name, TENSOR_F64, .dimensions = 1, .rows = rows, .columns = 1};
}

static dense_tensors list_dense(const sb_job *job, const dense_scaling *s, bool has_limits)
{
    dense_tensors list = {0};
    int64_t inputs = s->columns.input_count;
    if (dense_scaling_is_learned(&job->data)) {
        list.items[list.count++] = (held_tensor){float_vector("dense.means", inputs), s->means};
        list.items[list.count++] = (held_tensor){float_vector("dense.scales", inputs), s->scales};
    }
    if (has_limits) {
        list.items[list.count++] = (held_tensor){float_vector("dense.origins", inputs), s->origins};
        list.items[list.count++] = (held_tensor){float_vector(LOWS, inputs), s->lows};
        list.items[list.count++] = (held_tensor){float_vector("dense.highs", inputs), s->highs};
    }
    if (s->columns.edge_count > 0) {
        list.items[list.count++] =
            (held_tensor){double_vector("dense.edges", s->columns.edge_count), s->edges};
    }
    return list;
}

static sb_status describe_bounds(arena *memory, const sb_table *table, tensor *bounds)
{
    *bounds = double_vector(NULL, table->rows);
    return arena_print(memory, &bounds->name, "%s.bounds", table->name);
}

sb_status scaling_tensors_list(arena *memory, const sb_job *job, const codebook *book,
                               slice_list *list)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_QUANTILE) {
            tensor bounds;
            SB_TRY(describe_bounds(memory, &job->tables.items[t].table, &bounds));
            SB_TRY(slices_add_whole(memory, list, bounds, book->bounds[t], false));
        }
    }
    dense_tensors dense = list_dense(job, &book->dense, dense_scaling_has_limits(&book->dense));
    for (const held_tensor *t = dense.items; t < dense.items + dense.count; t++) {
        SB_TRY(slices_add_whole(memory, list, t->shape, t->data, false));
    }
    return SB_OK;
}

static sb_status read_tensor(const tensor_file *from, held_tensor t)
{
    SB_TRY(tensor_find_shaped(from, &t.shape));
    SB_TRY(tensor_read_rows(from->file, &t.shape, 0, t.shape.rows, t.data));
    return t.shape.type == TENSOR_F32 && floats_find_not_finite(t.data, t.shape.rows) >= 0
               ? REFUSE("%s: tensor \"%s\" is not finite", from->file->path, t.shape.name)
               : SB_OK;
}

static sb_status check_order(const tensor_file *from, const char *name, const double *values,
                             int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(values[i]) <= DBL_MAX / 2) || (i > 0 && values[i] < values[i - 1])) {
            return REFUSE("%s: the quantiles of \"%s\" must be finite, and must not fall",
                          from->file->path, name);
        }
    }
    return SB_OK;
}

static sb_status read_bounds(arena *memory, const tensor_file *from, const sb_table *table,
                             double **bounds)
{
    tensor shape;
    SB_TRY(describe_bounds(memory, table, &shape));
    SB_TRY(RESERVE(memory, *bounds, table->rows));
    SB_TRY(read_tensor(from, (held_tensor){shape, *bounds}));
    return check_order(from, table->name, *bounds, table->rows);
}

sb_status scaling_tensors_read(arena *memory, const sb_job *job, const tensor_file *from,
                               const codebook *book)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_QUANTILE) {
            SB_TRY(read_bounds(memory, from, &job->tables.items[t].table, &book->bounds[t]));
        }
    }
    const dense_scaling *s = &book->dense;
    dense_tensors dense = list_dense(job, s, tensor_file_has(from, LOWS));
    for (const held_tensor *t = dense.items; t < dense.items + dense.count; t++) {
        SB_TRY(read_tensor(from, *t));
    }
    for (const dense_column *c = s->columns.items; c < s->columns.items + s->columns.count; c++) {
        SB_TRY(
            check_order(from, c->config.column, s->edges + c->edges.begin, range_size(c->edges)));
    }
    return SB_OK;
}

static uint64_t checksum_after(uint64_t checksum, held_tensor t)
{
    return random_bits(checksum, hash_span((span){t.data, tensor_bytes(&t.shape, t.shape.rows)}));
}

uint64_t checksum_after_scaling(uint64_t checksum, const sb_job *job, const codebook *book)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_QUANTILE) {
            tensor shape = double_vector(NULL, job->tables.items[t].table.rows);
            checksum = checksum_after(checksum, (held_tensor){shape, book->bounds[t]});
        }
    }
    dense_tensors dense = list_dense(job, &book->dense, dense_scaling_has_limits(&book->dense));
    for (int i = 0; i < dense.count; i++) {
        checksum = checksum_after(checksum, dense.items[i]);
    }
    return checksum;
}
