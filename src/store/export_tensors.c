/* A delta reads every row too, to know the checksum of the export that it leads to. */
#include "store/export_tensors.h"

#include "store/contract.h"
#include "store/table_arrays.h"

enum { CHUNK_VALUES = 4 << 20 };

static sb_status add_tensor(arena *memory, shipment *s, tensor whole, const size_list *rows)
{
    SB_TRY(metadata_set(s->whole_rows, whole.name, json_integer(whole.rows)));
    whole.rows = rows ? rows->count : whole.rows;
    return pieces_add_tensor(memory, &s->list, whole);
}

static sb_status add_cargo(arena *memory, shipment *s, const tensor *stored, tensor_type type,
                           const size_list *rows)
{
    tensor shipped = *stored;
    shipped.type = type;
    SB_TRY(RESERVE(memory, s->items, s->count + 1));
    s->items[s->count++] = (cargo){stored, rows, s->list.tensor_count};
    return add_tensor(memory, s, shipped, rows);
}

static sb_status add_table(arena *memory, shipment *s, const sb_table *table, tensor_type type,
                           const size_list *rows)
{
    const tensor *stored = NULL;
    tensor array;
    for (array_kind kind = ARRAY_WEIGHT; kind <= (table->keyed ? ARRAY_LAST_SEEN : ARRAY_WEIGHT);
         kind++) {
        SB_TRY(table_array(memory, MODEL_TABLES, table, SB_OPTIMIZER_SGD, kind, &array));
        stored = checkpoint_find(s->from, array.name);
        if (!stored || stored->type != array.type) {
            return status_new(SB_ERROR_DAMAGED, "%s: has no tensor \"%s\"", s->from->folder,
                              array.name);
        }
        SB_TRY(add_cargo(memory, s, stored, kind == ARRAY_WEIGHT ? type : array.type, rows));
        if (kind == ARRAY_WEIGHT && type == TENSOR_I8) {
            SB_TRY(table_array_name(memory, MODEL_TABLES, table->name, ARRAY_SCALES, &array.name));
            SB_TRY(add_tensor(memory, s, float_vector(array.name, stored->rows), rows));
        }
    }
    if (!rows) {
        return SB_OK;
    }
    array = (tensor){NULL, TENSOR_I64, 1, rows->count, .columns = 1};
    SB_TRY(table_array_name(memory, MODEL_TABLES, table->name, ARRAY_ROWS, &array.name));
    return pieces_add_whole(memory, &s->list, array, rows->items, s->context->rank != 0);
}

sb_status shipment_list(arena *memory, sb_export_dtype dtype, const size_list *changed, shipment *s)
{
    static const tensor_type types[] = {[SB_EXPORT_FP32] = TENSOR_F32,
                                        [SB_EXPORT_BF16] = TENSOR_BF16,
                                        [SB_EXPORT_INT8] = TENSOR_I8};
    const manifest *m = &s->from->manifest;
    const table_list *tables = &s->from->job->tables;
    s->whole_rows = json_object();
    SB_TRY(json_own(memory, s->whole_rows));
    for (int64_t t = 0; t < tables->count; t++) {
        SB_TRY(add_table(memory, s, &tables->items[t].table, types[dtype],
                         changed ? &changed[t] : NULL));
    }
    for (const tensor *t = m->tensors; t < m->tensors + m->weight_count; t++) {
        SB_TRY(is_table_array(t->name) ? SB_OK : add_cargo(memory, s, t, t->type, NULL));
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

/* Some rows of a cargo, and the positions of those of them that go. */
typedef struct chunk {
    const cargo *of;
    range rows;
    range chosen;
} chunk;

static sb_status write_rows(shipment *s, const file *to, const tensor *t, const chunk *c,
                            char *data)
{
    int64_t bytes = tensor_bytes(t, 1);
    uint64_t of_all = checksum_of_rows(t, c->rows.begin, range_size(c->rows), data);
    for (int64_t i = 0; c->of->rows && i < range_size(c->chosen); i++) {
        memmove(data + i * bytes,
                data + (c->of->rows->items[c->chosen.begin + i] - c->rows.begin) * bytes,
                (size_t)bytes);
    }
    s->whole_checksum += of_all;
    s->own_checksum +=
        c->of->rows ? checksum_of_rows(t, c->chosen.begin, range_size(c->chosen), data) : of_all;
    return tensor_write_rows(to, t, c->chosen.begin, range_size(c->chosen), data);
}

static sb_status ship_chunk(shipment *s, const file *to, const chunk *c)
{
    SCOPED_ARENA(scratch);
    const tensor *stored = c->of->stored;
    const tensor *shipped = &s->list.tensors[c->of->place];
    int64_t count = range_size(c->rows);
    piece read = piece_of_all(0, shipped->type == TENSOR_I8 ? stored : shipped, NULL);
    read.rows = c->rows;
    SB_TRY(arena_reserve(&scratch, &read.data, count, (size_t)piece_row_bytes(&read)));
    SB_TRY(checkpoint_read_piece(s->from, stored, read));
    if (shipped->type != TENSOR_I8) {
        return write_rows(s, to, shipped, c, read.data);
    }
    int8_t *codes = NULL;
    float *scales = NULL;
    SB_TRY(RESERVE(&scratch, codes, count * stored->columns));
    SB_TRY(RESERVE(&scratch, scales, count));
    quantise(matrix_of(read.data, count, stored->columns), codes, scales);
    SB_TRY(write_rows(s, to, shipped, c, (char *)codes));
    return write_rows(s, to, shipped + 1, c, (char *)scales);
}

static void move_on(chunk *c)
{
    const size_list *rows = c->of->rows;
    const tensor *t = c->of->stored;
    c->rows =
        (range){c->rows.end, min64(c->rows.end + divide_up(CHUNK_VALUES, t->columns), t->rows)};
    c->chosen = rows ? (range){c->chosen.end, c->chosen.end} : c->rows;
    while (rows && c->chosen.end < rows->count && rows->items[c->chosen.end] < c->rows.end) {
        c->chosen.end++;
    }
}

sb_status shipment_write(shipment *s, const file *to)
{
    int64_t turn = 0;
    for (const cargo *item = s->items; item < s->items + s->count; item++) {
        for (chunk c = {.of = item}; c.rows.end < item->stored->rows;) {
            move_on(&c);
            SB_TRY(turn++ % s->context->size == s->context->rank ? ship_chunk(s, to, &c) : SB_OK);
        }
    }
    for (const piece *p = s->list.pieces; p < s->list.pieces + s->list.piece_count; p++) {
        s->own_checksum +=
            p->is_copy ? 0 : checksum_of_rows(&s->list.tensors[p->tensor], 0, p->rows.end, p->data);
    }
    return SB_OK;
}
