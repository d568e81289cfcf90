/* The opening checks and vote of a public function on a collection. */
#include "embed/collection_private.h"

call collection_call(const sb_collection *c, const char *function)
{
    return (call){function, .collection = c->number};
}

sb_status collection_enter(const sb_collection *c, const char *function, sb_status local)
{
    return comm_enter(c->context, collection_call(c, function), local);
}

sb_status collection_enter_with(const sb_collection *c, const char *function,
                                shared_arguments arguments, sb_status local)
{
    call entered = collection_call(c, function);
    entered.arguments = &arguments;
    return comm_enter(c->context, entered, local);
}

sb_status collection_check_table(const sb_collection *c, int64_t index)
{
    return index >= 0 && index < c->request.tables.count
               ? SB_OK
               : REFUSE("there is no table %" PRId64 ": the collection has %" PRId64, index,
                        c->request.tables.count);
}

sb_status collection_check_step(const sb_collection *c)
{
    return c->steps + 1 < MAX_STEPS
               ? SB_OK
               : REFUSE("the tables have had the most steps that they can count, %" PRId64
                        "; start anew from their weights",
                        c->steps);
}

static json_t *table_to_json(const void *table)
{
    return json_integer(*(const int64_t *)table);
}

sb_status collection_enter_table(const sb_collection *c, const char *function, int64_t table,
                                 sb_status local)
{
    shared_arguments arguments = {"tables to work on", (uint64_t)table, table_to_json, &table};
    return collection_enter_with(c, function, arguments, local);
}

static json_t *scale_to_json(const void *scale)
{
    return json_real(*(const double *)scale);
}

sb_status collection_enter_scale(const sb_collection *c, const char *function, const char *what,
                                 double scale, double most)
{
    shared_arguments arguments = {what, hash_span((span){(const char *)&scale, sizeof scale}),
                                  scale_to_json, &scale};
    return collection_enter_with(
        c, function, arguments,
        scale >= 0 && scale <= most
            ? SB_OK
            : REFUSE("%s must be from 0 to %.7g, not %g", what, most, scale));
}
