/* The optimizer section, and what a table's own optimizer inherits from it. */
#include "job/optimizer_fields.h"

#include "base/numbers.h"
#include "job/limits.h"
#include "job/optimizer.h"

static const char *const DECAY_NAMES[] = {
    [DECAY_NONE] = "none", [DECAY_LINEAR] = "linear", [DECAY_COSINE] = "cosine", NULL};

const optimizer_config OPTIMIZER_DEFAULTS = {
    .sparse = {sizeof(sb_optimizer), SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.05},
    .dense = {sizeof(sb_optimizer), SB_OPTIMIZER_ADAM, .lr = 0.002},
};

const field OPTIMIZER_FIELDS[] = {
    {"type", &CHOICE, offsetof(sb_optimizer, type), .choices = OPTIMIZER_NAMES},
    {"lr", &REAL, offsetof(sb_optimizer, lr), .most = MOST_REAL},
    {"eps", &REAL, offsetof(sb_optimizer, eps), .least = LEAST_REAL, .most = MOST_REAL},
    {"weight_decay", &REAL, offsetof(sb_optimizer, weight_decay), .most = MOST_REAL},
    {"betas", &PAIR, offsetof(sb_optimizer, betas), offsetof(sb_optimizer, has_betas), .most = 1},
    {0},
};

const field OPTIMIZER_SECTION_FIELDS[] = {
    {"sparse", &SECTION, offsetof(optimizer_config, sparse), .fields = OPTIMIZER_FIELDS},
    {"dense", &SECTION, offsetof(optimizer_config, dense), .fields = OPTIMIZER_FIELDS},
    {"warmup_steps", &INTEGER, offsetof(optimizer_config, schedule.warmup_steps),
     .most = MAX_EXACT},
    {"decay", &CHOICE, offsetof(optimizer_config, schedule.decay), .choices = DECAY_NAMES},
    {"decay_steps", &INTEGER, offsetof(optimizer_config, schedule.decay_steps), .least = 1,
     .most = MAX_EXACT},
    {"decay_to", &REAL, offsetof(optimizer_config, schedule.decay_to), .most = 1},
    {"clip_norm", &REAL, offsetof(optimizer_config, clip_norm), .least = LEAST_REAL,
     .most = MOST_REAL},
    {"clip_pooled", &REAL, offsetof(optimizer_config, clip_pooled), .least = LEAST_REAL,
     .most = MOST_REAL},
    {"averaging", &REAL, offsetof(optimizer_config, averaging), .least = LEAST_REAL, .most = 1},
    {0},
};

#define UNSTATED_TYPE ((sb_optimizer_type)OPTIMIZER_COUNT)

/* Marks every field as unstated. optimizers_complete fills in those that stay so. */
static sb_status read_own_optimizer(arena *memory, const field *spec, const tree_node *value,
                                    void *target)
{
    sb_optimizer *own = NULL;
    SB_TRY(RESERVE(memory, own, 1));
    *own = (sb_optimizer){sizeof *own, UNSTATED_TYPE, .lr = NAN, .eps = NAN, .weight_decay = NAN};
    *(const sb_optimizer **)target = own;
    return SECTION.read(memory, spec, value, own);
}

static json_t *write_own_optimizer(const field *spec, const void *source)
{
    const sb_optimizer *own = *(const sb_optimizer *const *)source;
    return own ? SECTION.write(spec, own) : json_null();
}

const field_type OWN_OPTIMIZER = {read_own_optimizer, .write = write_own_optimizer};

static double stated_or(double stated, double inherited)
{
    return isnan(stated) ? inherited : stated;
}

/* Whether `own` takes its betas from `common` when a job file is read. */
static bool inherits_betas(const sb_optimizer *own, const sb_optimizer *common)
{
    return own->type == SB_OPTIMIZER_ADAM && !own->has_betas && common->has_betas;
}

static void inherit(sb_optimizer *own, const sb_optimizer *common)
{
    own->type = own->type == UNSTATED_TYPE ? common->type : own->type;
    own->lr = stated_or(own->lr, common->lr);
    own->eps = stated_or(own->eps, common->eps);
    own->weight_decay = stated_or(own->weight_decay, common->weight_decay);
    if (inherits_betas(own, common)) {
        own->has_betas = true;
        memcpy(own->betas, common->betas, sizeof own->betas);
    }
}

sb_status optimizers_complete(sb_job *job)
{
    const optimizer_config *config = &job->optimizer;
    SB_TRY(status_at(optimizer_check_betas(&config->sparse), "%s: optimizer.sparse", job->path));
    SB_TRY(status_at(optimizer_check_betas(&config->dense), "%s: optimizer.dense", job->path));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        sb_optimizer *own = (sb_optimizer *)table->table.optimizer;
        if (own) {
            inherit(own, &config->sparse);
            SB_TRY(status_at(optimizer_check_betas(own), "%s: optimizer", table->place));
        }
    }
    return SB_OK;
}

sb_optimizer optimizer_stated_in_full(sb_optimizer own, const sb_optimizer *common)
{
    if (inherits_betas(&own, common)) {
        memcpy(own.betas, optimizer_betas(&own), sizeof own.betas);
        own.has_betas = true;
    }
    return own;
}
