/* Fills a job's cache, and trains nothing. */
#include "base/handle.h"
#include "comm/warner.h"
#include "data/load/corpus.h"
#include "job/fields.h"

static sb_status find_cache(arena *memory, const sb_job *job, const sb_prepare_options *given,
                            sb_prepare_options *options, const char **folder)
{
    SB_TRY(require_given(job, "job"));
    SB_TRY(STRUCT_IMPORT(options, given));
    SB_TRY(corpus_cache_folder(memory, job, options->out, folder));
    return *folder ? SB_OK
                   : REFUSE("%s: has no data.cache; set it, or give the run's folder with --out",
                            job->path);
}

sb_status sb_prepare(sb_context *context, const sb_job *job, const sb_prepare_options *options,
                     sb_prepare_result *result)
{
    SCOPED_ARENA(memory);
    sb_prepare_options o = {0};
    sb_prepare_result outcome = {0};
    const char *folder = NULL;
    corpus c;
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome),
                                   find_cache(&memory, job, options, &o, &folder))));
    SB_TRY(comm_require_same(context, "jobs", job_to_json(job)));
    SB_TRY(comm_require_same(context, "cache folders", json_of_path(folder)));
    cache_request request = {context,
                             folder,
                             USUAL_SEGMENT_BYTES,
                             warner_of(context, o.on_warning, o.user),
                             .on_parsed = o.on_parsed,
                             o.user};
    SB_TRY(corpus_open(&memory, &request, job, NULL, &c));
    SB_TRY_ALL(context, corpus_check(&memory, NULL, &c));
    warn_of_all(request.warner, c.data_warnings.warnings);
    outcome.rows = corpus_row_counts(&c);
    outcome.cuts = value_cuts_describe(&c.splits.cuts);
    return STRUCT_EXPORT(result, &outcome);
}
