/* Reads and writes any rectangle of an array, whichever ranks hold it. A rank cuts its rectangle at
 * the bounds of the shards, and mails each part to its owners. That goes in rounds of some rows, so
 * that the buffers stay small. */
#include "base/handle.h"
#include "comm/mail.h"
#include "embed/row.h"
#include "embed/state/load.h"
#include "embed/state/state_private.h"

/* What all ranks together move in a round, besides the copies of a write. */
enum { ROUND_BYTES = 16 << 20 };

typedef struct rectangle_access {
    sb_state *state;
    bool writes;
    tensor_slice own; /* the caller's; it has no rows if that has none */
    mail mail;
} rectangle_access;

static sb_status check_values(const sb_state *state, const tensor_slice *slice)
{
    const state_array *array = &state->arrays[slice->tensor];
    const sb_table *table = &collection_tables(state->collection)->tables[array->table];
    int64_t count = range_size(slice->rows) * range_size(slice->columns);
    bool may_be_rounded = array->kind == ARRAY_WEIGHT && slice->type == TENSOR_F32;
    if (may_be_rounded ? !weights_are_finite(table, slice->data, count)
                       : !slice_is_finite(slice, slice->rows)) {
        return REFUSE("a value is not finite");
    }
    for (int64_t i = 0; array->kind == ARRAY_SQUARES && i < count; i++) {
        float square = 0;
        tensor_convert(&square, TENSOR_F32,
                       (char *)slice->data + i * tensor_type_bytes(slice->type), slice->type, 1);
        if (square < 0) {
            return REFUSE("a square is negative");
        }
    }
    return SB_OK;
}

static bool is_within(int64_t first, int64_t count, int64_t size)
{
    return first >= 0 && count >= 0 && first <= size && count <= size - first;
}

static sb_status import_rectangle(const sb_slice *given, const tensor *t, rectangle_access *a)
{
    if (!is_within(given->first_row, given->rows, t->rows) ||
        !is_within(given->first_column, given->columns, t->columns)) {
        return REFUSE("the rectangle is not within its shape, %s", tensor_shape(t).text);
    }
    if ((unsigned)given->type > SB_VALUE_INT64 ||
        tensor_type_widened(VALUE_TYPES[given->type]) != t->type) {
        return REFUSE("the slice's type does not suit its values, which are %s",
                      TENSOR_TYPE_NAMES[t->type]);
    }
    if (given->rows == 0 || given->columns == 0) {
        return SB_OK;
    }
    SB_TRY(require_given(given->data, "slice's data"));
    a->own = (tensor_slice){given->array,
                            VALUE_TYPES[given->type],
                            {given->first_row, given->first_row + given->rows},
                            {given->first_column, given->first_column + given->columns},
                            .data = given->data};
    return a->writes ? check_values(a->state, &a->own) : SB_OK;
}

static sb_status prepare(arena *memory, const sb_slice *slice, rectangle_access *a)
{
    sb_slice given;
    SB_TRY(view_check_open(a->state));
    SB_TRY(mail_init(memory, a->state->collection->context, &a->mail));
    if (!slice) {
        return SB_OK;
    }
    SB_TRY(STRUCT_IMPORT(&given, slice));
    SB_TRY(view_check_array(a->state, given.array));
    const tensor *t = &a->state->list.tensors[given.array];
    return status_at(import_rectangle(&given, t, a), "array \"%s\"", t->name);
}

/* A read asks one holder of each value, and takes a replica's from this rank. A write goes to all.
 */
static sb_status post_to_shard(rectangle_access *a, const shard *s, range rows)
{
    const sb_collection *c = a->state->collection;
    const state_array *array = &a->state->arrays[a->own.tensor];
    tensor_slice held = array_rectangle(c, array->table, s, array->kind);
    tensor_slice part = {a->own.tensor, a->own.type, range_overlap(rows, held.rows),
                         .columns = range_overlap(a->own.columns, held.columns)};
    if (slice_bytes(&part) == 0 || (held.is_copy && !a->writes)) {
        return SB_OK;
    }
    int last = shard_owner(s, a->writes ? c->context->size - 1 : c->context->rank);
    for (int rank = shard_owner(s, a->writes ? 0 : c->context->rank); rank <= last; rank++) {
        SB_TRY(mail_post_slice(&a->mail, rank, part, a->writes ? &a->own : NULL));
    }
    return SB_OK;
}

static sb_status post_rows(rectangle_access *a, range rows)
{
    const table_plan *placement =
        &a->state->collection->plan.placements[a->state->arrays[a->own.tensor].table];
    for (const shard *s = placement->shards; range_size(rows) > 0 && s < grid_end(placement); s++) {
        SB_TRY(post_to_shard(a, s, rows));
    }
    return SB_OK;
}

/* On the owner: stores the message's values, or replies with those that it asks for. A request is
 * for one shard, so the reply comes from the first slice that overlaps it. */
static sb_status serve(void *subject, letter message)
{
    rectangle_access *a = subject;
    tensor_slice part = letter_slice(message);
    range slices = a->state->arrays[part.tensor].slices;
    for (int64_t i = slices.begin; i < slices.end; i++) {
        const tensor_slice *held = &a->state->list.slices[i];
        if (a->writes) {
            slice_copy_overlap(&part, held);
        } else if (range_holds(held->rows, part.rows.begin) &&
                   range_holds(held->columns, part.columns.begin)) {
            return mail_post_slice(&a->mail, message.sender, part, held);
        }
    }
    return SB_OK;
}

static sb_status move_rectangles(rectangle_access *a)
{
    sb_context *context = a->state->collection->context;
    int64_t rows_at_once =
        divide_up(ROUND_BYTES / context->size, max64(slice_row_bytes(&a->own), 1));
    int64_t round_count = divide_up(range_size(a->own.rows), rows_at_once);
    SB_TRY(comm_reduce_ints(context, COMM_MAX, &round_count, 1));
    for (int64_t round = 0; round < round_count; round++) {
        int64_t first = a->own.rows.begin + round * rows_at_once;
        range rows = range_overlap(a->own.rows, (range){first, first + rows_at_once});
        SB_TRY(mail_deliver(&a->mail, post_rows(a, rows), serve, a));
        SB_TRY(a->writes ? SB_OK : mail_deliver(&a->mail, SB_OK, mail_copy_slice, &a->own));
    }
    return SB_OK;
}

sb_status sb_state_read(sb_state *state, const sb_slice *slice)
{
    SCOPED_ARENA(scratch);
    rectangle_access a = {.state = state};
    SB_TRY(collection_enter(state->collection, __func__, prepare(&scratch, slice, &a)));
    return move_rectangles(&a);
}

sb_status sb_state_write(sb_state *state, const sb_slice *slice)
{
    SCOPED_ARENA(scratch);
    rectangle_access a = {state, .writes = true};
    SB_TRY(state_enter_load(state->collection, __func__, prepare(&scratch, slice, &a)));
    return move_rectangles(&a);
}
