/* A scorer points at its current version of the model. A call holds the version that it found until
 * it returns, and whoever lets go of a version last frees it. So an update waits for no call, and
 * no call for an update. */
#include <pthread.h>

#include "core/handle.h"
#include "dense/blas.h"
#include "serve/delta.h"
#include "serve/workspace.h"

typedef struct version {
    arena memory;
    _Atomic int64_t holders;
    image image;
    served model;
    decoder decoder;
    workspace *idle_workspaces;
} version;

struct sb_scorer {
    arena memory;
    pthread_mutex_t lock; /* for `current` and the idle workspaces; never held for long */
    pthread_mutex_t update_lock;
    version *current;
};

static void release_version(version *v)
{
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
    v->holders++;
    pthread_mutex_unlock(&scorer->lock);
    return v;
}

/* The file is a delta for `old`, or if that is NULL, a whole export. */
static sb_status fill_version(const version *old, const char *path, version *v)
{
    SCOPED_ARENA(scratch);
    checked_file loaded;
    SB_TRY(checked_file_load(&scratch, path, &loaded));
    SB_TRY(old ? delta_apply(&v->memory, &old->image, &loaded, &v->image)
               : image_of_export(&v->memory, &loaded, &v->image));
    SB_TRY(status_at(served_init(&v->memory, &v->image, old ? &old->model : NULL, &v->model), "%s",
                     path));
    return workspace_decoder(&v->memory, &v->image, &v->decoder);
}

static sb_status change_version(sb_scorer *scorer, const char *path, bool is_delta)
{
    version *v = NULL;
    SB_TRY(require_given(path, "path"));
    SB_TRY(HANDLE_NEW(v));
    v->holders = 1;
    pthread_mutex_lock(&scorer->update_lock);
    sb_status status = fill_version(is_delta ? scorer->current : NULL, path, v);
    if (!status) {
        pthread_mutex_lock(&scorer->lock);
        version *old = scorer->current;
        scorer->current = v;
        v = old;
        pthread_mutex_unlock(&scorer->lock);
    }
    pthread_mutex_unlock(&scorer->update_lock);
    release_version(v);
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
    SB_TRY(blas_prepare(1));
    SB_TRY(HANDLE_NEW(*scorer));
    pthread_mutex_init(&(*scorer)->lock, NULL);
    pthread_mutex_init(&(*scorer)->update_lock, NULL);
    sb_status status = sb_scorer_reload(*scorer, path);
    if (status) {
        sb_scorer_destroy(*scorer);
        *scorer = NULL;
    }
    return status;
}

void sb_scorer_destroy(sb_scorer *scorer)
{
    if (scorer) {
        release_version(scorer->current);
        pthread_mutex_destroy(&scorer->lock);
        pthread_mutex_destroy(&scorer->update_lock);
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
    int64_t count = v->image.job->model.head_count;
    release_version(v);
    return count;
}

sb_status sb_scorer_save(sb_scorer *scorer, const char *path)
{
    SB_TRY(require_given(path, "path"));
    version *v = hold_current(scorer);
    sb_status status = image_save(&v->image, path);
    release_version(v);
    return status;
}

/* A workspace that ran out of memory may be half made. */
static sb_status score_in_a_workspace(sb_scorer *scorer, version *v, const sb_rows *rows,
                                      sb_matrix probabilities)
{
    pthread_mutex_lock(&scorer->lock);
    workspace *space = v->idle_workspaces;
    v->idle_workspaces = space ? space->next : NULL;
    pthread_mutex_unlock(&scorer->lock);
    if (!space) {
        SB_TRY(HANDLE_NEW(space));
    }

    sb_status status = workspace_score(space, &v->decoder, &v->model, rows, probabilities);
    if (sb_status_code(status) == SB_ERROR_MEMORY) {
        handle_free(space);
        return status;
    }
    pthread_mutex_lock(&scorer->lock);
    space->next = v->idle_workspaces;
    v->idle_workspaces = space;
    pthread_mutex_unlock(&scorer->lock);
    return status;
}

sb_status sb_scorer_score(sb_scorer *scorer, const sb_rows *rows, sb_matrix probabilities)
{
    version *v = hold_current(scorer);
    sb_status status = score_in_a_workspace(scorer, v, rows, probabilities);
    release_version(v);
    return status;
}
