/* The public scorer: it keeps the current version of the model, and lends workspaces to calls.
 *
 * A version is one image with all that is derived from it. Its life cycle:
 *
 *   building --ok--> current --replaced--> retired --last holder lets go--> freed
 *      +------failed-----------------------------------------------------> freed
 *
 * 1. One version is built at a time, under `update_lock`. A failed one is freed before the next.
 * 2. Once it is current, a version changes only in `holders` and `idle_workspaces`.
 * 3. `holders` counts the calls that use it, plus one until it is retired. Only the current version
 *    gains holders, under `lock`.
 * 4. A call uses one version from start to end. So updates and calls never wait for each other.
 *
 * Only a few threads for each processor score at once, so that memory does not grow with the
 * threads. A call queues again for every ROWS_AT_ONCE rows, so that a long one delays no other. */
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

#include "base/gate.h"
#include "base/handle.h"
#include "job/labels.h"
#include "nn/products/blas.h"
#include "serve/data_feed.h"
#include "serve/scores.h"
#include "serve/workspace.h"
#include "store/output.h"

enum { ROWS_AT_ONCE = 512 };

/* More than one, since a thread keeps its place while it is preempted. */
enum { PLACES_PER_PROCESSOR = 4 };

typedef struct version {
    arena memory;
    _Atomic int64_t holders;
    const char *path; /* of the export or the delta that it was made from */
    bool is_from_delta;
    image image;
    served model;
    decoder decoder;
    name_list labels; /* this and the next are of the scorer's `names` */
    name_list columns;
    workspace *idle_workspaces;
} version;

struct sb_scorer {
    arena memory;
    pthread_mutex_t lock; /* for `current` and the idle workspaces; never held for long */
    pthread_mutex_t update_lock;
    const kernel_set *kernels;
    version *current;
    gate scoring;
    dictionary known_names; /* of all versions' labels and columns; under `update_lock` */
    name_list names;        /* the same, as strings that never move */
};

static void release_version(version *v)
{
    assert(!v || v->holders > 0);
    if (!v || --v->holders > 0) {
        return;
    }
    while (v->idle_workspaces) {
        workspace *freed = v->idle_workspaces;
        v->idle_workspaces = freed->next;
        handle_free(freed);
    }
    handle_free(v);
}

static version *hold_current(sb_scorer *scorer)
{
    pthread_mutex_lock(&scorer->lock);
    version *v = scorer->current;
    assert(v->holders > 0);
    v->holders++;
    pthread_mutex_unlock(&scorer->lock);
    return v;
}

/* Adds a name to one of a version's lists, as a string that outlives the version. */
static sb_status add_name(sb_scorer *scorer, const char *name, version *v, name_list *list)
{
    int64_t number = 0;
    SB_TRY(dictionary_add(&scorer->memory, &scorer->known_names, span_of(name), &number));
    while (scorer->names.count <= number) {
        const char *copy = NULL;
        SB_TRY(span_copy(&scorer->memory,
                         dictionary_word(&scorer->known_names, scorer->names.count), &copy));
        SB_TRY(names_add(&scorer->memory, &scorer->names, copy));
    }
    return names_add(&v->memory, list, scorer->names.items[number]);
}

/* A column that several tables read is listed once. */
static sb_status list_names(sb_scorer *scorer, version *v)
{
    SCOPED_ARENA(scratch);
    const record_schema *r = &v->decoder.record_schema;
    name_list columns = r->layouts[0].columns;
    dictionary listed = {0};
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        SB_TRY(add_name(scorer, r->labels[i].name, v, &v->labels));
    }
    for (int64_t i = 0; i < columns.count; i++) {
        int64_t number = 0;
        SB_TRY(dictionary_add(&scratch, &listed, span_of(columns.items[i]), &number));
        SB_TRY(number == v->columns.count ? add_name(scorer, columns.items[i], v, &v->columns)
                                          : SB_OK);
    }
    return SB_OK;
}

/* The file is a delta for `old`, or if that is NULL, a whole export. */
static sb_status fill_version(sb_scorer *scorer, const version *old, const char *path, version *v)
{
    SCOPED_ARENA(scratch);
    checked_file loaded;
    v->is_from_delta = old != NULL;
    SB_TRY(arena_print(&v->memory, &v->path, "%s", path));
    SB_TRY(checked_file_load(&scratch, path, &loaded));
    SB_TRY(old ? delta_apply(&v->memory, &old->image, &loaded, &v->image)
               : image_of_export(&v->memory, &loaded, &v->image));
    SB_TRY(status_at(
        served_init(&v->memory, scorer->kernels, &v->image, old ? &old->model : NULL, &v->model),
        "%s", path));
    SB_TRY(workspace_decoder(&v->memory, &v->image, &v->decoder));
    return list_names(scorer, v);
}

static sb_status change_version(sb_scorer *scorer, const char *path, bool is_delta)
{
    version *v = NULL;
    SB_TRY(require_given(path, "path"));
    SB_TRY(HANDLE_NEW(v));
    v->holders = 1;
    pthread_mutex_lock(&scorer->update_lock);
    sb_status status = fill_version(scorer, is_delta ? scorer->current : NULL, path, v);
    if (!status) {
        pthread_mutex_lock(&scorer->lock);
        version *old = scorer->current;
        scorer->current = v;
        v = old;
        pthread_mutex_unlock(&scorer->lock);
    }
    release_version(v); /* an overlay can have only one successor at a time */
    pthread_mutex_unlock(&scorer->update_lock);
    return status;
}

sb_status sb_scorer_apply(sb_scorer *scorer, const char *path)
{
    return change_version(scorer, path, true);
}

sb_status sb_scorer_reload(sb_scorer *scorer, const char *path)
{
    return change_version(scorer, path, false);
}

sb_status sb_scorer_open(const char *path, sb_scorer **scorer)
{
    *scorer = NULL;
    const kernel_set *kernels = NULL;
    SB_TRY(served_prepare(&kernels));
    SB_TRY(HANDLE_NEW(*scorer));
    (*scorer)->kernels = kernels;
    pthread_mutex_init(&(*scorer)->lock, NULL);
    pthread_mutex_init(&(*scorer)->update_lock, NULL);
    int places = PLACES_PER_PROCESSOR * (int)max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
    gate_init(&(*scorer)->scoring, places);
    sb_status status = sb_scorer_reload(*scorer, path);
    if (status) {
        sb_scorer_destroy(*scorer);
        *scorer = NULL;
        return status;
    }
    if (served_needs_blas(kernels)) {
        blas_widen(places); /* only now, so that the model has had the first claim on memory */
    }
    return SB_OK;
}

void sb_scorer_destroy(sb_scorer *scorer)
{
    if (scorer) {
        assert(!scorer->current || scorer->current->holders == 1); /* no call is running */
        release_version(scorer->current);
        pthread_mutex_destroy(&scorer->lock);
        pthread_mutex_destroy(&scorer->update_lock);
        gate_destroy(&scorer->scoring);
        handle_free(scorer);
    }
}

int64_t sb_scorer_step(sb_scorer *scorer)
{
    version *v = hold_current(scorer);
    int64_t step = v->image.step;
    release_version(v);
    return step;
}

int64_t sb_scorer_label_count(sb_scorer *scorer)
{
    version *v = hold_current(scorer);
    int64_t count = v->image.job->model.label_count;
    release_version(v);
    return count;
}

static const char *name_at(name_list names, int64_t index)
{
    return index >= 0 && index < names.count ? names.items[index] : NULL;
}

const char *sb_scorer_label(sb_scorer *scorer, int64_t index)
{
    version *v = hold_current(scorer);
    const char *name = name_at(v->labels, index);
    release_version(v);
    return name;
}

bool sb_scorer_is_amount(sb_scorer *scorer, int64_t index)
{
    version *v = hold_current(scorer);
    bool is_amount =
        name_at(v->labels, index) && loss_is_of_amount(v->image.job->model.label_losses[index]);
    release_version(v);
    return is_amount;
}

const char *sb_scorer_column(sb_scorer *scorer, int64_t index)
{
    version *v = hold_current(scorer);
    const char *name = name_at(v->columns, index);
    release_version(v);
    return name;
}

/* The file may overwrite the export that the version came from, but not its delta or the job's
 * files. */
static sb_status save_version(const version *v, const char *path)
{
    SCOPED_ARENA(scratch);
    output out;
    SB_TRY(output_of_export(&scratch, path, &out));
    SB_TRY(output_spare_file(&out, v->is_from_delta ? v->path : NULL, "the delta"));
    SB_TRY(output_spare_stored_job(&out, v->image.job, NULL, v->path));
    return image_save(&v->image, path);
}

sb_status sb_scorer_save(sb_scorer *scorer, const char *path)
{
    SB_TRY(require_given(path, "path"));
    version *v = hold_current(scorer);
    sb_status status = save_version(v, path);
    release_version(v);
    return status;
}

/* Waits for its turn. end_turn follows, even after a failure. */
static sb_status begin_turn(sb_scorer *scorer, version *v, workspace **space)
{
    gate_enter(&scorer->scoring);
    pthread_mutex_lock(&scorer->lock);
    *space = v->idle_workspaces;
    v->idle_workspaces = *space ? (*space)->next : NULL;
    pthread_mutex_unlock(&scorer->lock);
    return *space ? SB_OK : HANDLE_NEW(*space);
}

/* A workspace that ran out of memory may be half initialised, so it is not reused. */
static sb_status end_turn(sb_scorer *scorer, version *v, workspace *space, sb_status status)
{
    if (sb_status_code(status) == SB_ERROR_MEMORY) {
        handle_free(space);
    } else {
        pthread_mutex_lock(&scorer->lock);
        space->next = v->idle_workspaces;
        v->idle_workspaces = space;
        pthread_mutex_unlock(&scorer->lock);
    }
    gate_leave(&scorer->scoring);
    return status;
}

/* Even with no rows, the columns are checked. */
static sb_status score_in_parts(sb_scorer *scorer, version *v, const sb_rows *given,
                                sb_matrix predictions)
{
    sb_rows rows;
    range some = {0, 0};
    SB_TRY(workspace_import(&v->model, given, &rows, &predictions));
    do {
        some = (range){some.end, min64(some.end + ROWS_AT_ONCE, rows.row_count)};
        workspace *space = NULL;
        sb_status status = begin_turn(scorer, v, &space);
        status = status ? status
                        : workspace_score(space, &v->decoder, &v->model, &rows, some, predictions);
        SB_TRY(end_turn(scorer, v, space, status));
    } while (some.end < rows.row_count);
    return SB_OK;
}

sb_status sb_scorer_score(sb_scorer *scorer, const sb_rows *rows, sb_matrix predictions)
{
    version *v = hold_current(scorer);
    sb_status status = score_in_parts(scorer, v, rows, predictions);
    release_version(v);
    return status;
}

typedef struct data_call {
    sb_scorer *scorer;
    version *version;
    sb_scores *scores;
} data_call;

static sb_status score_records(const record_list *records, void *user)
{
    const data_call *c = user;
    version *v = c->version;
    workspace *space = NULL;
    sb_matrix added;
    SB_TRY(scores_add_rows(c->scores, records->count, &added));
    sb_status status = begin_turn(c->scorer, v, &space);
    status =
        status ? status : workspace_score_records(space, &v->decoder, &v->model, records, added);
    return end_turn(c->scorer, v, space, status);
}

static sb_status score_data(const sb_scorer_data *given, data_call *c)
{
    const record_schema *r = &c->version->decoder.record_schema;
    sb_scorer_data data;
    SB_TRY(STRUCT_IMPORT(&data, given));
    SB_TRY(scores_create(r, &c->scores));
    return data_feed_run(&(data_feed){r, ROWS_AT_ONCE, score_records, c}, &data);
}

sb_status sb_scorer_score_data(sb_scorer *scorer, const sb_scorer_data *data, sb_scores **scores)
{
    data_call c = {scorer, .version = hold_current(scorer)};
    sb_status status = score_data(data, &c);
    release_version(c.version);
    *scores = status ? NULL : c.scores;
    sb_scores_destroy(status ? c.scores : NULL);
    return status;
}
