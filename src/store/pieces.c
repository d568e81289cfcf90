/* Reading, writing and comparing a rank's rows of a safetensors file. */
#include "store/pieces.h"

#include <math.h>

#include "core/bf16.h"

static const double TOLERANCE = 1e-4;
enum { CHUNK_FLOATS = 1 << 18 };

sb_status pieces_add_tensor(arena *memory, piece_list *list, tensor added)
{
    SB_TRY(RESERVE(memory, list->tensors, list->tensor_count + 1));
    list->tensors[list->tensor_count++] = added;
    return SB_OK;
}

sb_status pieces_add(arena *memory, piece_list *list, piece added)
{
    SB_TRY(RESERVE(memory, list->pieces, list->piece_count + 1));
    list->pieces[list->piece_count++] = added;
    return SB_OK;
}

static sb_status check_no_surplus(const piece_list *list, const tensor_file *from)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    SB_TRY(RESERVE(&scratch, names, list->tensor_count));
    for (int64_t i = 0; i < list->tensor_count; i++) {
        names[i] = list->tensors[i].name;
    }
    return tensor_file_allow_only(from, names, list->tensor_count);
}

/* Some rows of a piece as floats, and the same rectangle as the file has it. */
typedef struct chunk {
    piece held;
    sb_matrix stored;
    sb_matrix whole_rows; /* which `stored` lies in */
    float *widened;       /* behind `held`, for a bf16 piece */
} chunk;

/* Sets `held` from row `row` of the piece on. `c` starts as zero. */
static sb_status take_chunk(arena *memory, const tensor *t, const piece *p, int64_t row, chunk *c)
{
    int64_t count = min64(divide_up(CHUNK_FLOATS, t->columns), p->rows.rows - row);
    c->held = *p;
    c->held.first_row += row;
    c->held.rows = matrix_rows(p->rows, (range){row, row + count});
    if (p->bf16) {
        SB_TRY(RESERVE(memory, c->widened, count * p->rows.columns));
        c->held.rows.data = c->widened;
        c->held.bf16 += row * p->rows.columns;
        bf16_widen_all(c->widened, c->held.bf16, count * p->rows.columns);
    }
    return SB_OK;
}

static sb_status read_chunk(arena *memory, const file *from, const tensor *t, const piece *p,
                            int64_t row, chunk *c)
{
    SB_TRY(take_chunk(memory, t, p, row, c));
    SB_TRY(matrix_reserve(memory, &c->whole_rows, c->held.rows.rows, t->columns));
    c->stored = matrix_columns(c->whole_rows, p->first_column, p->rows.columns);
    return tensor_read_rows(from, t, c->held.first_row, c->stored.rows, c->whole_rows.data);
}

void piece_store(const piece *p, int64_t first, const float *values, int64_t count)
{
    if (p->bf16) {
        bf16_narrow_all(p->bf16 + first, values, count);
    } else {
        memcpy(p->rows.data + first, values, (size_t)count * sizeof *values);
    }
}

static sb_status read_piece(const file *from, const tensor *t, const piece *p)
{
    if (p->rows.columns == t->columns && !p->bf16) {
        return tensor_read_rows(from, t, p->first_row, p->rows.rows, p->rows.data);
    }
    SCOPED_ARENA(scratch);
    chunk c = {0};
    for (int64_t row = 0; row < p->rows.rows; row += c.stored.rows) {
        SB_TRY(read_chunk(&scratch, from, t, p, row, &c));
        for (int64_t i = 0; i < c.stored.rows; i++) {
            piece_store(p, (row + i) * p->rows.columns, matrix_row(c.stored, i), p->rows.columns);
        }
    }
    return SB_OK;
}

/* Other ranks write the other columns, so a narrow piece goes row by row. */
static sb_status write_floats(const file *to, const tensor *t, const piece *p)
{
    if (p->rows.columns == t->columns) {
        return tensor_write_rows(to, t, p->first_row, p->rows.rows, p->rows.data);
    }
    int64_t start = t->offset + p->first_column * (int64_t)sizeof(float);
    for (int64_t row = 0; row < p->rows.rows; row++) {
        SB_TRY(file_write(to, start + tensor_bytes(t, p->first_row + row), matrix_row(p->rows, row),
                          p->rows.columns * (int64_t)sizeof(float)));
    }
    return SB_OK;
}

static sb_status write_piece(const file *to, const tensor *t, const piece *p)
{
    SCOPED_ARENA(scratch);
    chunk c = {0};
    for (int64_t row = 0; row < p->rows.rows; row += c.held.rows.rows) {
        SB_TRY(take_chunk(&scratch, t, p, row, &c));
        SB_TRY(write_floats(to, t, &c.held));
    }
    return SB_OK;
}

sb_status pieces_read(const piece_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(check_no_surplus(list, &from));
    for (const piece *p = list->pieces; p < list->pieces + list->piece_count; p++) {
        tensor stored = list->tensors[p->tensor];
        SB_TRY(tensor_find_shaped(&from, &stored));
        SB_TRY(read_piece(from.file, &stored, p));
    }
    return SB_OK;
}

sb_status pieces_open(arena *memory, const piece_list *list, const char *path, file_mode mode,
                      file **opened)
{
    span header;
    SB_TRY(tensor_lay_out(memory, list->tensors, list->tensor_count, list->metadata, &header));
    SB_TRY(file_open(memory, path, mode, opened));
    return mode == FILE_CREATE ? file_write(*opened, 0, header.data, header.length) : SB_OK;
}

sb_status pieces_write_into(const piece_list *list, const file *to)
{
    for (const piece *p = list->pieces; p < list->pieces + list->piece_count; p++) {
        SB_TRY(p->is_copy ? SB_OK : write_piece(to, &list->tensors[p->tensor], p));
    }
    return SB_OK;
}

sb_status pieces_write(const piece_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    file *to = NULL;
    SB_TRY(pieces_open(&scratch, list, path, FILE_CREATE, &to));
    SB_TRY(pieces_write_into(list, to));
    return file_sync(to);
}

static void compare_chunk(const char *path, const tensor *t, const chunk *c, comparison *outcome)
{
    for (int64_t row = 0; row < c->stored.rows; row++) {
        for (int64_t column = 0; column < c->stored.columns; column++) {
            double wanted = matrix_row(c->stored, row)[column];
            double got = matrix_row(c->held.rows, row)[column];
            bool agrees =
                isfinite(wanted) && fabs(got - wanted) <= TOLERANCE + TOLERANCE * fabs(wanted);
            outcome->differing += !agrees;
            if (!agrees && !outcome->first_difference) {
                outcome->first_difference =
                    status_new(SB_ERROR_MISMATCH,
                               "%s: tensor \"%s\", row %" PRId64 ", column %" PRId64
                               ": expected %.7g, got %.7g",
                               path, t->name, c->held.first_row + row,
                               c->held.first_column + column, wanted, got);
            }
        }
    }
    outcome->checked += c->stored.rows * c->stored.columns;
}

static sb_status compare_piece(const tensor_file *from, const tensor *t, const piece *p,
                               comparison *outcome)
{
    SCOPED_ARENA(scratch);
    chunk c = {0};
    for (int64_t row = 0; row < p->rows.rows; row += c.stored.rows) {
        SB_TRY(read_chunk(&scratch, from->file, t, p, row, &c));
        compare_chunk(from->file->path, t, &c, outcome);
    }
    return SB_OK;
}

sb_status pieces_compare(const piece_list *list, const char *path, comparison *outcome)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    for (const piece *p = list->pieces; p < list->pieces + list->piece_count; p++) {
        tensor stored = list->tensors[p->tensor];
        SB_TRY(tensor_find_shaped(&from, &stored));
        SB_TRY(p->is_copy ? SB_OK : compare_piece(&from, &stored, p, outcome));
    }
    return SB_OK;
}
