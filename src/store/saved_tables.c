/* Writes and reads the description of saved tables, and compares it with a collection's. */
#include "store/saved_tables.h"

#include "format/difference.h"
#include "job/emit.h"
#include "job/fields.h"
#include "job/optimizer.h"

sb_status saved_tables_emit(arena *memory, const sb_collection *c, span *text)
{
    const plan_request *request = collection_plan(c)->request;
    return job_emit(memory, job_of_tables(&request->tables, &request->optimizer, true), text);
}

sb_status saved_tables_parse(arena *memory, const char *source, const char *text,
                             saved_tables *saved)
{
    const sb_job *job = NULL;
    SB_TRY(job_parse(memory, source, span_of(text), NULL, &job));
    *saved = (saved_tables){.count = job->tables.count, .optimizer = job->optimizer.sparse};
    return job_copy_tables(memory, job, &saved->tables);
}

/* What settles the tables' arrays, by name. */
static json_t *shapes_to_json(const saved_tables *all, bool with_training)
{
    json_t *shapes = json_object();
    for (const sb_table *t = all->tables; t < all->tables + all->count; t++) {
        json_t *shape = json_pack("{s:I, s:I, s:b}", "rows", (json_int_t)t->rows, "dim",
                                  (json_int_t)t->dim, "keyed", t->keyed);
        if (with_training) {
            const char *type = OPTIMIZER_NAMES[table_optimizer_type(t, &all->optimizer)];
            shape = json_put(shape, "optimizer",
                             json_string(t->frozen ? "none, as it is frozen" : type));
            shape = json_put(shape, "min_count above 1", json_boolean(table_counts_ids(t)));
        }
        shapes = json_put(shapes, t->name, shape);
    }
    return shapes;
}

sb_status saved_tables_require_same(const saved_tables *saved, const sb_collection *c,
                                    bool with_training)
{
    SCOPED_ARENA(scratch);
    const plan_request *request = collection_plan(c)->request;
    saved_tables own = {request->tables.tables, request->tables.count, request->optimizer};
    held_json before = {shapes_to_json(saved, with_training), "the saved one"};
    SB_TRY(json_own(&scratch, before.value));
    held_json now = {shapes_to_json(&own, with_training), "this collection"};
    SB_TRY(json_own(&scratch, now.value));
    return status_at(json_require_equal(before, now), "the tables differ");
}
