/* Loads a job: parses its YAML or JSON, applies the overrides, and reads its fields. */
#include "base/handle.h"
#include "job/document_json.h"
#include "job/fields.h"
#include "job/override.h"

static sb_status override_sharding(sb_job *job, sb_sharding sharding)
{
    if ((unsigned)sharding > SB_SHARDING_DATA_PARALLEL) {
        return REFUSE("the sharding is not a value of its enum");
    }
    job->overrides_sharding = true;
    for (int64_t i = 0; i < job->tables.count; i++) {
        table_override_sharding(&job->tables.items[i].table, sharding);
    }
    return SB_OK;
}

/* Where a job comes from. */
typedef struct job_source {
    const char *path;
    /* Reads `text`, for which `path` is then just a name. NULL reads the file. */
    sb_status (*parse)(arena *memory, const char *source, span text, tree_node *root);
    span text;
} job_source;

static sb_status read_job(sb_job *job, job_source from, const sb_job_options *given)
{
    sb_job_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(require_given(from.path, "path"));
    SB_TRY(require_texts(options.settings, options.setting_count, "settings"));
    SB_TRY(arena_print(&job->memory, &job->path, "%s", from.path));
    tree_node root;
    SB_TRY(from.parse ? from.parse(&job->memory, job->path, from.text, &root)
                      : document_load(&job->memory, job->path, &root));
    for (int64_t i = 0; i < options.setting_count; i++) {
        SB_TRY(override_apply(&job->memory, &root, options.settings[i]));
    }
    SB_TRY(job_read_fields(job, &root));
    return options.sharding ? override_sharding(job, *options.sharding) : SB_OK;
}

static sb_status create_job(job_source from, const sb_job_options *options, sb_job **job)
{
    SB_TRY(HANDLE_NEW(*job));
    sb_status status = read_job(*job, from, options);
    if (status) {
        sb_job_destroy(*job);
        *job = NULL;
    }
    return status;
}

sb_status sb_job_load(const char *path, const sb_job_options *options, sb_job **job)
{
    return create_job((job_source){.path = path}, options, job);
}

sb_status sb_job_from_json(const char *json, const sb_job_options *options, sb_job **job)
{
    return create_job((job_source){"job", document_parse_json, span_of(json ? json : "")}, options,
                      job);
}

void sb_job_destroy(sb_job *job)
{
    handle_free(job);
}

/* read_job, into a job that the arena owns. */
static sb_status read_owned_job(arena *memory, job_source from, const sb_job_options *options,
                                sb_job **job)
{
    SB_TRY(HANDLE_NEW(*job));
    SB_TRY(arena_defer(memory, handle_free, *job));
    return read_job(*job, from, options);
}

sb_status job_load(arena *memory, const char *path, const sb_job_options *options,
                   const sb_job **job)
{
    return read_owned_job(memory, (job_source){.path = path}, options, (sb_job **)job);
}

sb_status job_parse(arena *memory, const char *source, span text, const sb_job_options *options,
                    const sb_job **job)
{
    return read_owned_job(memory, (job_source){source, document_parse, text}, options,
                          (sb_job **)job);
}

static sb_status read_stored_job(arena *memory, job_source from, const sb_job **job)
{
    sb_job *stored = NULL;
    SB_TRY(read_owned_job(memory, from, NULL, &stored));
    if (stored->data.zero_fraction == FRACTION_UNSTATED) {
        stored->data.zero_fraction = FRACTION_KEPT;
    }
    *job = stored;
    return SB_OK;
}

sb_status job_load_stored(arena *memory, const char *path, const sb_job **job)
{
    return read_stored_job(memory, (job_source){.path = path}, job);
}

sb_status job_parse_stored(arena *memory, const char *source, span text, const sb_job **job)
{
    return read_stored_job(memory, (job_source){source, document_parse, text}, job);
}
