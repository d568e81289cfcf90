/* Lists a job's own rows first, so that no other file can show one that is held out. */
#include "data/load/job_events.h"

#include "data/encode/timelines.h"

static sb_status add_splits(arena *memory, job_events job, event_sources *sources)
{
    const dataset rows[SPLIT_COUNT] = {job.splits->train, job.splits->eval, job.splits->test};
    SB_TRY(RESERVE(memory, sources->items, SPLIT_COUNT));
    for (split s = 0; s < SPLIT_COUNT; s++) {
        sources->items[sources->count++] =
            (event_source){job.record_schema->layouts, rows[s], .is_held_out = s != SPLIT_TRAIN};
    }
    return SB_OK;
}

static sb_status list_files_with_bad_rows(arena *memory, entry_list files, name_list *paths)
{
    for (const cache_entry *e = files.items; e < files.items + files.count; e++) {
        bool has_bad_rows = e->parse_stats.counts[SIGN_BAD_ROW] > 0;
        SB_TRY(has_bad_rows ? names_add(memory, paths, e->path) : SB_OK);
    }
    return SB_OK;
}

/* A row whose bad cell no history reads has no record, but predict would find it in its file. So
 * such a file is read again here. */
static sb_status add_bad_rows(arena *memory, const cache_request *request, job_events job,
                              const record_schema *narrow, event_sources *sources)
{
    for (split s = 0; s < SPLIT_COUNT; s++) {
        event_files files = {narrow, .are_held_out = s != SPLIT_TRAIN};
        SB_TRY_ALL(request->context, list_files_with_bad_rows(memory, job.files[s], &files.paths));
        SB_TRY(event_sources_parse(memory, request, files, &(data_warnings){0}, sources));
    }
    return SB_OK;
}

sb_status job_events_find(arena *memory, const cache_request *request, job_events job,
                          event_sources *sources)
{
    sb_context *context = request->context;
    const record_schema *r = job.record_schema;
    record_schema narrow;
    data_warnings of_earlier = {.warnings = job.found->warnings};
    SB_TRY_ALL(context, add_splits(memory, job, sources));
    SB_TRY_ALL(context, timelines_narrow_schema(memory, r, timelines_need_labels(r), &narrow));
    SB_TRY(add_bad_rows(memory, request, job, &narrow, sources));
    SB_TRY(event_sources_parse(memory, request,
                               (event_files){&narrow, job.earlier, .may_overlap = true},
                               &of_earlier, sources));
    for (int64_t i = SPLIT_COUNT; i < sources->count; i++) {
        if (!sources->items[i].is_held_out) {
            job.splits->digest =
                random_bits(job.splits->digest, dataset_digest(&sources->items[i].rows));
        }
    }
    SB_TRY_ALL(context, data_warnings_of_rows(memory, &of_earlier));
    job.found->warnings = of_earlier.warnings;
    return SB_OK;
}
