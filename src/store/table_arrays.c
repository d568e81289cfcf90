/* Names the arrays of a model's tables. */
#include "store/table_arrays.h"

sb_status model_table_array(arena *memory, const sb_table *table, array_kind kind, tensor *t)
{
    return table_array(memory, MODEL_TABLES, table, SB_OPTIMIZER_SGD, kind, t);
}

sb_status model_array_name(arena *memory, const char *table, array_kind kind, const char **name)
{
    return arena_print(memory, name, MODEL_TABLES "%s.%s", table, array_suffix(kind));
}

sb_status sibling_array_name(arena *memory, const char *name, array_kind kind, const char **sibling)
{
    const char *suffix = strrchr(name, '.');
    int stem_length = suffix ? (int)(suffix - name) : 0;
    return arena_print(memory, sibling, "%.*s.%s", stem_length, name, array_suffix(kind));
}
