/* Changes the learning rates and the optimizers' other settings while a collection trains. A
 * schedule does so in every step, so nothing here allocates. */
#include "embed/collection_private.h"
#include "job/optimizer.h"

enum { MAX_LR_SCALE = 1000000 };

sb_status sb_collection_set_lr_scale(sb_collection *collection, double scale)
{
    SB_TRY(collection_enter_scale(collection, __func__, "scales for the learning rates", scale,
                                  MAX_LR_SCALE));
    collection->lr_scale = scale;
    return SB_OK;
}

static sb_status import_for_table(const sb_collection *c, int64_t index, const sb_optimizer *given,
                                  sb_optimizer *optimizer)
{
    SB_TRY(collection_check_table(c, index));
    const sb_table *table = &c->request.tables.tables[index];
    sb_optimizer_type type = table_optimizer(table, &c->request.optimizer)->type;
    SB_TRY(status_at(optimizer_import(given, optimizer), "table \"%s\"", table->name));
    return optimizer->type == type
               ? SB_OK
               : REFUSE("table \"%s\": its optimizer is %s, and cannot become %s", table->name,
                        OPTIMIZER_NAMES[type], OPTIMIZER_NAMES[optimizer->type]);
}

/* All that ranks must agree on. It has no padding, so it can be hashed. */
typedef struct setting {
    double table, lr, eps, weight_decay, betas[2];
} setting;

static json_t *setting_to_json(const void *subject)
{
    const setting *s = subject;
    return json_pack("{s:I, s:f, s:f, s:f, s:[f, f]}", "table", (json_int_t)s->table, "lr", s->lr,
                     "eps", s->eps, "weight_decay", s->weight_decay, "betas", s->betas[0],
                     s->betas[1]);
}

sb_status sb_collection_set_optimizer(sb_collection *collection, int64_t table,
                                      const sb_optimizer *optimizer)
{
    sb_optimizer own = {0};
    sb_status status = import_for_table(collection, table, optimizer, &own);
    const double *betas = optimizer_betas(&own);
    setting s = {(double)table, own.lr, own.eps, own.weight_decay, {betas[0], betas[1]}};
    shared_arguments arguments = {"optimizers", hash_span((span){(const char *)&s, sizeof s}),
                                  setting_to_json, &s};
    SB_TRY(collection_enter_with(collection, __func__, arguments, status));

    const sb_optimizer *kept = &collection->set_optimizers[table];
    collection->set_optimizers[table] = own;
    collection->request.tables.tables[table].optimizer = kept;
    for (int64_t i = 0; i < collection->owner.shard_count; i++) {
        owned_shard *owned = &collection->owner.shards[i];
        owned->optimizer = owned->table_index == table ? kept : owned->optimizer;
    }
    return SB_OK;
}
