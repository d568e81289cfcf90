/* Reads the log of a stored model's job again. */
#include "run/stored_log.h"

#include "data/cache/cache.h"
#include "data/encode/timelines.h"
#include "data/load/earlier_files.h"
#include "source/paths.h"

static sb_status make_schema(arena *memory, const sb_job *job, record_schema_options options,
                             name_list files, record_schema *r)
{
    SB_TRY(record_schema_init(memory, job, options, r));
    return record_schema_require(r, r->layouts, files);
}

sb_status stored_log_schema(arena *memory, const sb_job *job, record_schema_options options,
                            name_list files, record_schema *r)
{
    sb_status as_lists = make_schema(memory, job, options, files, r);
    if (job->data.histories.count == 0 || sb_status_code(as_lists) != SB_ERROR_INPUT) {
        return as_lists;
    }
    options.makes_histories = true;
    sb_status status = make_schema(memory, job, options, files, r);
    if (status && strcmp(status->message, as_lists->message) != 0) {
        status = status_at(status, "to take the histories as lists: %s; to make them from a log",
                           as_lists->message);
    }
    sb_status_free(as_lists);
    return status;
}

/* The files of a stored job, and how to read them. */
typedef struct stored_files {
    sb_job job;
    record_schema whole;
    record_schema narrow;
    name_list train;
    name_list own; /* those, and the eval and test files */
    name_list earlier;
} stored_files;

static bool sets_training_files(const stored_model *m)
{
    bool sets = false;
    for (int64_t i = 0; i < m->settings.count; i++) {
        sets |= strncmp(m->settings.items[i], "data.train", strlen("data.train")) == 0;
    }
    return sets;
}

/* Settings say how the scored files are written. The job's own are as they were, unless a setting
 * names others. */
static sb_status make_stored_schema(arena *memory, const stored_model *m, stored_files *f)
{
    const data_config *stored = &m->stored_job->data;
    f->job = m->job;
    if (!sets_training_files(m)) {
        f->job.data.dialect = stored->dialect;
        f->job.data.date_order = stored->date_order;
        f->job.data.missing = stored->missing;
        f->job.data.list_separator = stored->list_separator;
    }
    SB_TRY(record_schema_init(memory, &f->job, (record_schema_options){.makes_histories = true},
                              &f->whole));
    return timelines_narrow_schema(memory, &f->whole, timelines_need_labels(&f->whole), &f->narrow);
}

static sb_status list_stored_files(arena *memory, const stored_model *m, stored_files *f)
{
    const data_config *data = &m->job.data;
    name_list entries = {0};
    SB_TRY(make_stored_schema(memory, m, f));
    SB_TRY(names_add_all(memory, &entries, data->train));
    SB_TRY(names_add_all(memory, &entries, data->eval));
    SB_TRY(names_add_all(memory, &entries, data->test));
    SB_TRY(paths_expand(memory, &m->job, data->train, &f->train));
    SB_TRY(paths_expand(memory, &m->job, entries, &f->own));
    return paths_expand(memory, &m->job, data->earlier, &f->earlier);
}

static sb_status find_stored_files(arena *memory, const stored_model *m,
                                   const cache_request *request, stored_files *f)
{
    const trained_file *last = sets_training_files(m) ? NULL : lineage_last_file(m->lineage);
    cache_entry *entries = NULL;
    SB_TRY_ALL(request->context, list_stored_files(memory, m, f));
    if (!last) {
        return SB_OK;
    }
    SB_TRY(last->fingerprint ? SB_OK
                             : cache_fill(memory, request, &f->whole, f->train, 0, &entries));
    return sb_context_agree(request->context,
                            earlier_files_check(m->lineage, f->train, entries, request->warner));
}

static sb_status advise_on_files(sb_status status)
{
    return sb_status_code(status) == SB_ERROR_INPUT
               ? status_at(
                     status,
                     "the histories need the job's files; set data.train, eval, test or "
                     "earlier to where their rows are now, or give the data its histories as lists")
               : status;
}

/* Rows to score need no labels. They are then like rows whose labels are missing. */
static sb_status narrow_scored_schema(arena *memory, const record_schema *r, name_list files,
                                      warner w, record_schema *narrow)
{
    SB_TRY(timelines_narrow_schema(memory, r, timelines_need_labels(r), narrow));
    sb_status lack = record_schema_require(narrow, narrow->layouts, files);
    if (sb_status_code(lack) != SB_ERROR_INPUT) {
        return lack;
    }
    if (timelines_are_given(r)) {
        warn_of(w, REFUSE("%s: lacks a label, so its rows are in no history that is given one",
                          files.items[0]));
    }
    sb_status_free(lack);
    return timelines_narrow_schema(memory, r, false, narrow);
}

sb_status stored_log_load(const stored_model *m, const cache_request *request, name_list scored,
                          decoder *d)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    const record_schema *r = &d->record_schema;
    stored_files f = {0};
    record_schema narrow;
    event_sources sources = {0};
    SB_TRY(advise_on_files(find_stored_files(&scratch, m, request, &f)));
    SB_TRY_ALL(context, narrow_scored_schema(&scratch, r, scored, request->warner, &narrow));
    const event_files all[] = {{&f.narrow, .paths = f.own},
                               {&f.narrow, f.earlier, .may_overlap = true},
                               {&narrow, .paths = scored}};
    for (int i = 0; i < COUNT_OF(all); i++) {
        SB_TRY(event_sources_parse(&scratch, request, all[i], &(data_warnings){0}, &sources));
    }
    return event_logs_make(m->memory, context, sources, d);
}
