/* Converts a run's position to and from keys at the top level of a manifest. */
#include "store/checkpoint/run_position.h"

#include "job/tables.h"

json_t *run_position_put(json_t *object, const run_position *position)
{
    json_t *next = json_pack("{s:I, s:I}", "epoch", (json_int_t)position->next.epoch, "position",
                             (json_int_t)position->next.position);
    json_t *data = json_pack("{s:I, s:o}", "rows", (json_int_t)position->data_rows, "digest",
                             json_of_hash(position->data_digest));
    json_t *unreported =
        json_pack("{s:I, s:f}", "samples", (json_int_t)position->unreported_samples, "loss_sum",
                  position->unreported_loss);
    json_t *eval = json_put(eval_history_to_json(&position->evaluations), "digest",
                            json_of_hash(position->eval_digest));
    eval = position->awaits_evaluation ? json_put(eval, "awaited", json_true()) : eval;
    object = json_put(object, "step", json_integer(position->step));
    object = json_put(object, "origin", json_integer(position->origin));
    object = json_put(object, "schedule_origin", json_integer(position->schedule_origin));
    object = json_put(object, "samples", json_integer(position->samples));
    object = json_put(object, "next", next);
    object = json_put(object, "data", data);
    object = json_put(object, "unreported", unreported);
    return json_put(object, "eval", eval);
}

run_position run_position_read(json_reader *r, const json_t *object)
{
    const json_t *next = json_object_get(object, "next");
    const json_t *data = json_object_get(object, "data");
    const json_t *unreported = json_object_get(object, "unreported");
    json_t *eval = json_object_get(object, "eval");
    run_position position = {0};
    position.step = reader_count(r, object, "step", MAX_STEPS - 1);
    position.origin = reader_count(r, object, "origin", MAX_STEPS);
    if (json_object_get(object, "schedule_origin")) { /* format 1 began every schedule at 0 */
        position.schedule_origin = reader_count(r, object, "schedule_origin", position.step);
    }
    position.samples = reader_count(r, object, "samples", MAX_STORED_COUNT);
    position.data_rows = reader_count(r, data, "rows", MAX_STORED_COUNT);
    position.data_digest = reader_hash(r, data, "digest");
    position.next.epoch = reader_count(r, next, "epoch", MAX_STORED_COUNT);
    position.next.position = reader_count(r, next, "position", position.data_rows - 1);
    position.unreported_samples = reader_count(r, unreported, "samples", MAX_STORED_COUNT);
    position.unreported_loss = json_number_value(json_object_get(unreported, "loss_sum"));
    reader_require(r, eval_history_from_json(eval, &position.evaluations), "eval");
    position.eval_digest = reader_hash(r, eval, "digest");
    position.awaits_evaluation = json_is_true(json_object_get(eval, "awaited"));
    return position;
}
