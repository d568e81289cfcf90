/* Reading, writing and comparing a rank's rows of a safetensors file. */
#include "store/pieces.h"

#include <math.h>

#include "core/numbers.h"

static const double TOLERANCE = 1e-4;
enum { COMPARED_FLOATS = 1 << 18 };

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

sb_status pieces_read(const piece_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(check_no_surplus(list, &from));
    for (const piece *p = list->pieces; p < list->pieces + list->piece_count; p++) {
        tensor stored = list->tensors[p->tensor];
        SB_TRY(tensor_find_shaped(&from, &stored));
        SB_TRY(tensor_read_rows(from.file, &stored, p->first_row, p->rows.rows, p->rows.data));
    }
    return SB_OK;
}

sb_status pieces_write(const piece_list *list, const char *path, file_mode mode)
{
    SCOPED_ARENA(scratch);
    span header;
    file *to = NULL;
    SB_TRY(tensor_lay_out(&scratch, list->tensors, list->tensor_count, list->metadata, &header));
    SB_TRY(file_open(&scratch, path, mode, &to));
    if (mode == FILE_CREATE) {
        SB_TRY(file_write(to, 0, header.data, header.length));
    }
    for (const piece *p = list->pieces; p < list->pieces + list->piece_count; p++) {
        if (!p->is_copy) {
            SB_TRY(tensor_write_rows(to, &list->tensors[p->tensor], p->first_row, p->rows.rows,
                                     p->rows.data));
        }
    }
    return file_sync(to);
}

static void compare_rows(const char *path, const tensor *t, piece actual, const float *expected,
                         comparison *outcome)
{
    int64_t count = actual.rows.rows * t->columns;
    for (int64_t i = 0; i < count; i++) {
        double wanted = expected[i];
        double got = actual.rows.data[i];
        bool agrees =
            isfinite(wanted) && fabs(got - wanted) <= TOLERANCE + TOLERANCE * fabs(wanted);
        outcome->differing += !agrees;
        if (!agrees && !outcome->first_difference) {
            outcome->first_difference = status_new(
                SB_ERROR_MISMATCH,
                "%s: tensor \"%s\", row %" PRId64 ", column %" PRId64 ": expected %.7g, got %.7g",
                path, t->name, actual.first_row + i / t->columns, i % t->columns, wanted, got);
        }
    }
    outcome->checked += count;
}

static sb_status compare_piece(const tensor_file *from, const tensor *t, const piece *p,
                               comparison *outcome)
{
    SCOPED_ARENA(scratch);
    int64_t chunk_rows = min64(p->rows.rows, divide_up(COMPARED_FLOATS, t->columns));
    float *expected = NULL;
    SB_TRY(RESERVE(&scratch, expected, chunk_rows * t->columns));
    for (int64_t row = 0; row < p->rows.rows; row += chunk_rows) {
        int64_t count = min64(chunk_rows, p->rows.rows - row);
        piece chunk = {.first_row = p->first_row + row,
                       .rows = matrix_of(matrix_row(p->rows, row), count, t->columns)};
        SB_TRY(tensor_read_rows(from->file, t, chunk.first_row, count, expected));
        compare_rows(from->file->path, t, chunk, expected, outcome);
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
