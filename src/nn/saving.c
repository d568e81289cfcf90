/* Plans a program twice, with groups and without, and runs neither. */
#include "nn/saving.h"

#include "nn/program.h"

static sb_status count_multiplications(const pass *planned, double *count)
{
    SCOPED_ARENA(scratch);
    program *p = NULL;
    SB_TRY(RESERVE(&scratch, p, 1));
    SB_TRY(arena_defer(&scratch, program_release, p));
    SB_TRY(program_plan(p, planned, (range){0, planned->samples->count}));
    *count = 0;
    for (const instruction *i = p->first; i; i = i->next) {
        *count += (double)i->domain->row_count * (double)i->weight_count;
    }
    return SB_OK;
}

sb_status model_saving(const model *m, const feature_rows *features, int64_t sample_count,
                       double *saved)
{
    pass planned = {&m->graph,
                    .products = fp32_products(&REFERENCE_KERNELS),
                    .use = FOR_GRADIENTS,
                    .is_only_planned = true,
                    .samples = &(samples){.count = sample_count},
                    .features = features,
                    .most_block_rows = 1,
                    .most_block_samples = 1};
    double without = 0;
    double with = 0;
    SB_TRY(count_multiplications(&planned, &without));
    planned.most_groups = m->most_groups;
    SB_TRY(count_multiplications(&planned, &with));
    *saved = without > 0 ? 1 - with / without : 0;
    return SB_OK;
}
