/* --continue-from: starts a run from another's checkpoint, on new data and perhaps with a changed
 * model. */
#include "run/train/inherit.h"
#include "run/train/rates.h"
#include "run/train/start.h"
#include "run/train/summary.h"
#include "run/train/vectors.h"
#include "store/output.h"

static sb_status check_trace(const trainer *t, const checkpoint *c)
{
    SCOPED_ARENA(scratch);
    output trace_file;
    SB_TRY(output_of_text(&scratch, t->options.trace, &trace_file));
    return output_spare_stored_job(&trace_file, c->job, c->provenance.data_folder,
                                   t->options.continue_from);
}

static sb_status review_warm_start(const trainer *t, const checkpoint *c, warm_start *warm)
{
    SB_TRY(t->context->rank == 0 ? check_trace(t, c) : SB_OK);
    SB_TRY(rates_check_any(t->job));
    SB_TRY(warm_start_find(c, t->job, t->declared, warm));
    if (!t->options.allow_fresh) {
        SB_TRY(warm_start_require_all(warm));
    }
    for (int64_t i = 0; i < warm->mismatches.count; i++) {
        warn_of(t->warner, REFUSE("not taken over from %s: %s", t->options.continue_from,
                                  warm->mismatches.items[i]));
    }
    warn_of(t->warner,
            status_at(warm_start_check_bags(warm), "the weights were trained on other bags"));
    warn_of(t->warner, summary_require(t->options.continue_from));
    return vectors_check(t->job);
}

static sb_status load_warm_start(const trainer *t, const warm_start *warm)
{
    const sb_collection *tables = t->network.tables;
    SB_TRY(inherit_tables(warm, tables));
    SB_TRY(inherit_model(warm, &t->tensors, t->weight_count));
    return vectors_load(tables, t->job, &t->corpus.decoder.codebook, warm, t->warner);
}

/* After damage this is called again with an earlier checkpoint. All checkpoints of a run have the
 * same codebook, so the data is loaded just once. */
sb_status start_by_continuing(const checkpoint *c, void *user)
{
    trainer *t = user;
    int64_t step = c->position.step;
    warm_start warm;
    SB_TRY_ALL(t->context, review_warm_start(t, c, &warm));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, warm_start_codebook(t->memory, &warm, &book));
        predecessor before = checkpoint_as_predecessor(c, false);
        SB_TRY(trainer_load_data(t, &book, &before));
    }
    warm_start_keep_init(&warm, t->corpus.tables);
    SB_TRY(trainer_build_network(t, NULL, false));
    trainer_set_position(t, (run_position){.step = step, .origin = step, .schedule_origin = step});
    double start = clock_seconds();
    SB_TRY_ALL(t->context, load_warm_start(t, &warm));
    trainer_announce_read(t, c, start);
    return SB_OK;
}
