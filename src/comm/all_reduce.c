/* The all-reduce that callers may use for values of their own. */
#include "base/dictionary.h"
#include "base/handle.h"
#include "comm/agreement.h"

/* It has no padding, so its bytes can be hashed. */
typedef struct reduction {
    int64_t count;
    int64_t type;
    int64_t op;
} reduction;

static json_t *reduction_to_json(const void *subject)
{
    const reduction *r = subject;
    return json_pack("{s:I, s:I, s:I}", "count", (json_int_t)r->count, "type", (json_int_t)r->type,
                     "op", (json_int_t)r->op);
}

static sb_status check_reduction(reduction r, const void *values)
{
    if (r.count < 0 || r.count > INT64_MAX / (int64_t)sizeof(int64_t)) {
        return REFUSE("an all-reduce cannot combine %" PRId64 " values", r.count);
    }
    if (r.type > SB_REDUCE_INT64 || r.op > SB_REDUCE_MAX) {
        return REFUSE("an all-reduce needs an sb_reduce_type and an sb_reduce_op");
    }
    return r.count > 0 ? require_given(values, "array of values") : SB_OK;
}

sb_status sb_context_all_reduce(sb_context *context, void *values, int64_t count,
                                sb_reduce_type type, sb_reduce_op op)
{
    reduction r = {count, (unsigned)type, (unsigned)op};
    shared_arguments arguments = {"all-reduces", hash_span((span){(const char *)&r, sizeof r}),
                                  reduction_to_json, &r};
    SB_TRY(comm_enter(context, (call){.name = __func__, .arguments = &arguments},
                      check_reduction(r, values)));
    return comm_reduce(context, (comm_operation)op, type, values, count);
}
