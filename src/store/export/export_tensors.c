/* Copies an export's tensors from a checkpoint, a chunk at a time, and quantises them if asked to.
 * A delta reads every row too, to compute the checksum of the export that applying it gives. */
#include "store/export/export_tensors.h"

#include "store/checksum.h"
#include "store/metadata.h"
#include "store/table_arrays.h"

/* The page writer buffers both ends of each chunk, so it is flushed after so many for each rank. */
enum { CHUNK_VALUES = 4 << 20, CHUNKS_IN_A_FLUSH = 256 };

static sb_status add_tensor(arena *memory, export_tensors *all, tensor whole, const size_list *rows)
{
    SB_TRY(metadata_set(all->whole_rows, whole.name, json_integer(whole.rows)));
    whole.rows = rows ? rows->count : whole.rows;
    return slices_add_tensor(memory, &all->list, whole);
}

static sb_status add_source(arena *memory, export_tensors *all, const tensor *stored,
                            tensor_type type, const size_list *rows)
{
    tensor exported = *stored;
    exported.type = type;
    SB_TRY(RESERVE(memory, all->sources, all->source_count + 1));
    all->sources[all->source_count++] = (source_tensor){stored, rows, all->list.tensor_count};
    return add_tensor(memory, all, exported, rows);
}

/* Only the weights take the type of the export. */
static sb_status add_array(arena *memory, export_tensors *all, const sb_table *table,
                           array_kind kind, tensor_type weight_type, const size_list *rows)
{
    tensor array;
    SB_TRY(model_table_array(memory, table, kind, &array));
    const tensor *stored = shard_set_find(&all->from->shards, array.name);
    if (!stored || stored->type != array.type) {
        return shard_set_lacks(&all->from->shards, array.name);
    }
    tensor_type type = kind == ARRAY_WEIGHT ? weight_type : array.type;
    SB_TRY(add_source(memory, all, stored, type, rows));
    if (type != TENSOR_I8) {
        return SB_OK;
    }
    tensor scales = float_vector(NULL, stored->rows);
    SB_TRY(model_array_name(memory, table->name, ARRAY_SCALES, &scales.name));
    return add_tensor(memory, all, scales, rows);
}

static sb_status add_table(arena *memory, export_tensors *all, const sb_table *table,
                           tensor_type type, const size_list *rows)
{
    SB_TRY(add_array(memory, all, table, ARRAY_WEIGHT, type, rows));
    if (table->keyed) {
        SB_TRY(add_array(memory, all, table, ARRAY_KEYS, type, rows));
        SB_TRY(add_array(memory, all, table, ARRAY_LAST_SEEN, type, rows));
    }
    if (!rows) {
        return SB_OK;
    }
    tensor listing = {.type = TENSOR_I64, .dimensions = 1, .rows = rows->count, .columns = 1};
    SB_TRY(model_array_name(memory, table->name, ARRAY_ROWS, &listing.name));
    return slices_add_whole(memory, &all->list, listing, rows->items, all->context->rank != 0);
}

sb_status export_tensors_list(arena *memory, sb_export_dtype dtype, const size_list *changed,
                              export_tensors *all)
{
    static const tensor_type types[] = {[SB_EXPORT_FP32] = TENSOR_F32,
                                        [SB_EXPORT_BF16] = TENSOR_BF16,
                                        [SB_EXPORT_INT8] = TENSOR_I8};
    const checkpoint *c = all->from;
    const table_list *tables = &c->job->tables;
    all->is_delta = changed != NULL;
    all->whole_rows = json_object();
    SB_TRY(json_own(memory, all->whole_rows));
    for (int64_t t = 0; t < tables->count; t++) {
        SB_TRY(add_table(memory, all, &tables->items[t].table, types[dtype],
                         changed ? &changed[t] : NULL));
    }
    for (const tensor *t = c->shards.tensors; t < c->shards.tensors + c->weight_count; t++) {
        if (!is_table_array(t->name)) {
            SB_TRY(add_source(memory, all, t, t->type, NULL));
        }
    }
    return SB_OK;
}

/* Each row's largest weight becomes 127 or -127. */
static void quantise(sb_matrix weights, int8_t *codes, float *scales)
{
    for (int64_t row = 0; row < weights.rows; row++) {
        const float *values = matrix_row(weights, row);
        float largest = 0;
        for (int64_t i = 0; i < weights.columns; i++) {
            largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
        }
        double factor = largest > 0 ? INT8_MAX / (double)largest : 0;
        scales[row] = largest / INT8_MAX;
        for (int64_t i = 0; i < weights.columns; i++) {
            *codes++ = (int8_t)lrint(values[i] * factor);
        }
    }
}

typedef struct chunk {
    const source_tensor *of;
    range rows;    /* in the checkpoint */
    range written; /* the rows of the file that those become */
} chunk;

/* Moves the rows that a delta has to the front of the chunk's data. */
static void keep_changed_rows(const chunk *c, int64_t row_bytes, char *data)
{
    for (int64_t i = 0; i < range_size(c->written); i++) {
        int64_t row = c->of->rows->items[c->written.begin + i];
        memmove(data + i * row_bytes, data + (row - c->rows.begin) * row_bytes, (size_t)row_bytes);
    }
}

static sb_status write_rows(export_tensors *all, joint_file *to, const tensor *t, const chunk *c,
                            char *data)
{
    if (all->is_delta) {
        all->whole_checksum += checksum_of_rows(t, c->rows, data);
    }
    if (c->of->rows) {
        keep_changed_rows(c, tensor_bytes(t, 1), data);
    }
    return joint_file_write_rows(to, t, c->written, data);
}

static sb_status export_chunk(export_tensors *all, joint_file *to, const chunk *c)
{
    SCOPED_ARENA(scratch);
    const tensor *stored = c->of->stored;
    const tensor *exported = &all->list.tensors[c->of->place];
    int64_t count = range_size(c->rows);
    tensor_slice read = slice_of_all(0, exported->type == TENSOR_I8 ? stored : exported, NULL);
    read.rows = c->rows;
    SB_TRY(arena_reserve(&scratch, &read.data, count, (size_t)slice_row_bytes(&read)));
    SB_TRY(shard_set_read(&all->from->shards, stored, read));
    if (exported->type != TENSOR_I8) {
        return write_rows(all, to, exported, c, read.data);
    }
    int8_t *codes = NULL;
    float *scales = NULL;
    SB_TRY(RESERVE(&scratch, codes, count * stored->columns));
    SB_TRY(RESERVE(&scratch, scales, count));
    quantise(matrix_of(read.data, count, stored->columns), codes, scales);
    SB_TRY(write_rows(all, to, exported, c, (char *)codes));
    return write_rows(all, to, exported + 1, c, (char *)scales);
}

static chunk chunk_after(chunk last)
{
    const size_list *changed = last.of->rows;
    const tensor *t = last.of->stored;
    range rows = {last.rows.end,
                  min64(last.rows.end + divide_up(CHUNK_VALUES, t->columns), t->rows)};
    if (!changed) {
        return (chunk){last.of, rows, rows};
    }
    range written = {last.written.end, last.written.end};
    while (written.end < changed->count && changed->items[written.end] < rows.end) {
        written.end++;
    }
    return (chunk){last.of, rows, written};
}

sb_status export_tensors_write(export_tensors *all, joint_file *to)
{
    sb_context *context = all->context;
    sb_status status = SB_OK;
    int64_t turn = 0;
    for (const source_tensor *s = all->sources; s < all->sources + all->source_count; s++) {
        for (chunk c = {.of = s}; c.rows.end < s->stored->rows;) {
            c = chunk_after(c);
            if (!status && turn % context->size == context->rank) {
                status = export_chunk(all, to, &c);
            }
            if (++turn % ((int64_t)context->size * CHUNKS_IN_A_FLUSH) == 0) {
                SB_TRY(page_writer_flush(&to->pages, status));
            }
        }
    }
    SB_TRY_ALL(context, status);
    return comm_sum_hashes(context, &all->whole_checksum);
}
