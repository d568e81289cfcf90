/* Flattens a stream's schema into named columns. */
#include "source/arrow/table.h"

#include <errno.h>

#include "base/numbers.h"

/* A place in the schema, on the way to its columns. */
typedef struct branch {
    arrow_column column;
    const char *name;
    bool is_in_list;
} branch;

static sb_status add_column(arrow_table *table, branch b)
{
    int64_t number = table->names.count++;
    SB_TRY(RESERVE(table->memory, table->names.items, table->names.count));
    SB_TRY(RESERVE(table->memory, table->is_list, table->names.count));
    SB_TRY(RESERVE(table->memory, table->columns, table->names.count));
    table->names.items[number] = span_trim(span_of(b.name));
    table->is_list[number] = b.is_in_list || b.column.type->kind == ARROW_LIST;
    table->columns[number] = b.column;
    return SB_OK;
}

/* The struct whose fields are the branch's columns, or NULL. Only one list may lead to it. */
static const arrow_type *struct_below(branch b)
{
    const arrow_type *type = b.column.type;
    if (!b.is_in_list && (type->kind == ARROW_LIST || type->kind == ARROW_MAP)) {
        type = arrow_type_decoded(type->children);
    }
    return type->kind == ARROW_STRUCT ? type : NULL;
}

static sb_status enter_field(arena *memory, const arrow_type *parent, int64_t number, branch *b)
{
    size_list above = b->column.path;
    size_list path = {.count = above.count + 1};
    SB_TRY(RESERVE(memory, path.items, path.count));
    for (int64_t i = 0; i < path.count; i++) {
        path.items[i] = i < above.count ? above.items[i] : number;
    }
    b->is_in_list |= parent != b->column.type;
    b->column.path = path;
    b->column.type = arrow_type_decoded(&parent->children[number]);
    return arena_print(memory, &b->name, "%s.%s", b->name, parent->children[number].name);
}

static sb_status add_columns(arrow_table *table, const name_list *wanted, branch b)
{
    const arrow_type *parent = struct_below(b);
    b.column.has_fields = parent != NULL;
    if (!parent || !wanted || names_hold(*wanted, b.name)) {
        SB_TRY(add_column(table, b));
    }
    for (int64_t i = 0; parent && i < parent->child_count; i++) {
        branch child = b;
        SB_TRY(enter_field(table->memory, parent, i, &child));
        SB_TRY(add_columns(table, wanted, child));
    }
    return SB_OK;
}

sb_status arrow_table_describe(arena *memory, arrow_stream *stream, const name_list *wanted,
                               arrow_table *table)
{
    arrow_schema schema = {0};
    *table = (arrow_table){.memory = memory};
    int code = stream->get_schema(stream, &schema);
    if (code != 0) {
        return arrow_stream_failure(stream, code);
    }
    sb_status status = arrow_type_parse(memory, &schema, &table->batch);
    schema.release(&schema);
    SB_TRY(status);
    if (table->batch.kind != ARROW_STRUCT) {
        return REFUSE("the Arrow stream holds one array, of format \"%s\"; pass a table",
                      table->batch.format);
    }
    for (int64_t i = 0; i < table->batch.child_count; i++) {
        const arrow_type *type = &table->batch.children[i];
        branch top = {{.field = i, .type = arrow_type_decoded(type)}, .name = type->name};
        SB_TRY(add_columns(table, wanted, top));
    }
    return SB_OK;
}

/* A float's cell is its shortest decimal, which is another double than the float. */
const double *arrow_table_numbers(const arrow_table *table, int64_t column)
{
    arrow_column *c = &table->columns[column];
    bool is_double = c->type->kind == ARROW_REAL && c->type->width == sizeof(double);
    if (table->is_list[column] || !(is_double || c->type->kind == ARROW_INTEGER)) {
        return NULL;
    }
    c->number_uses++;
    return &c->number;
}

sb_status arrow_stream_failure(arrow_stream *stream, int code)
{
    const char *why = stream->get_last_error(stream);
    return status_new(code == ENOMEM ? SB_ERROR_MEMORY : SB_ERROR_INPUT, "%s",
                      why ? why : strerror(code));
}
