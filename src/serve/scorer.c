/* A scorer points at its current edition of the model. A call holds the edition that it found until
 * it returns, and whoever lets go of an edition last frees it. So an update waits for no call, and
 * no call for an update. */
#include <pthread.h>

#include "core/handle.h"
#include "dense/blas.h"
#include "serve/delta.h"
#include "serve/desk.h"

/* A mapped file, which the editions that deltas make of it share. */
typedef struct mapping {
    arena memory;
    _Atomic int64_t holders;
    checked_file file;
} mapping;

typedef struct edition {
    arena memory;
    _Atomic int64_t holders;
    mapping *base;
    image image;
    served model;
    decoder decoder;
    desk *idle_desks;
} edition;

struct sb_scorer {
    arena memory;
    pthread_mutex_t lock; /* for `current` and the idle desks; never held for long */
    pthread_mutex_t update_lock;
    edition *current;
};

static void let_go_of_mapping(void *held)
{
    mapping *m = held;
    if (--m->holders == 0) {
        handle_free(m);
    }
}

static void let_go(edition *e)
{
    if (!e || --e->holders > 0) {
        return;
    }
    while (e->idle_desks) {
        desk *freed = e->idle_desks;
        e->idle_desks = freed->next;
        handle_free(freed);
    }
    handle_free(e);
}

static edition *hold_current(sb_scorer *scorer)
{
    pthread_mutex_lock(&scorer->lock);
    edition *e = scorer->current;
    e->holders++;
    pthread_mutex_unlock(&scorer->lock);
    return e;
}

static sb_status hold_mapping(arena *holder, mapping *m)
{
    m->holders++;
    return arena_defer(holder, let_go_of_mapping, m);
}

/* The file is a delta for `old`, or if that is NULL, a whole export. */
static sb_status fill_edition(const edition *old, const char *path, edition *e)
{
    SCOPED_ARENA(scratch);
    mapping *opened = NULL;
    SB_TRY(HANDLE_NEW(opened));
    SB_TRY(hold_mapping(&scratch, opened));
    SB_TRY(checked_file_open(&opened->memory, path, &opened->file));
    e->base = old ? old->base : opened;
    SB_TRY(hold_mapping(&e->memory, e->base));
    SB_TRY(old ? delta_apply(&e->memory, &old->image, &opened->file, &e->image)
               : image_of_export(&e->memory, &opened->file, &e->image));
    SB_TRY(status_at(served_init(&e->memory, &e->image, &e->model), "%s", path));
    return desk_decoder(&e->memory, &e->image, &e->decoder);
}

static sb_status change_edition(sb_scorer *scorer, const char *path, bool is_delta)
{
    edition *e = NULL;
    if (!path) {
        return REFUSE("a scorer needs the path of a file");
    }
    SB_TRY(HANDLE_NEW(e));
    e->holders = 1;
    pthread_mutex_lock(&scorer->update_lock);
    sb_status status = fill_edition(is_delta ? scorer->current : NULL, path, e);
    if (!status) {
        pthread_mutex_lock(&scorer->lock);
        edition *old = scorer->current;
        scorer->current = e;
        e = old;
        pthread_mutex_unlock(&scorer->lock);
    }
    pthread_mutex_unlock(&scorer->update_lock);
    let_go(e);
    return status;
}

sb_status sb_scorer_apply(sb_scorer *scorer, const char *path)
{
    return change_edition(scorer, path, true);
}

sb_status sb_scorer_reload(sb_scorer *scorer, const char *path)
{
    return change_edition(scorer, path, false);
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
        let_go(scorer->current);
        pthread_mutex_destroy(&scorer->lock);
        pthread_mutex_destroy(&scorer->update_lock);
        handle_free(scorer);
    }
}

int64_t sb_scorer_step(sb_scorer *scorer)
{
    edition *e = hold_current(scorer);
    int64_t step = e->image.step;
    let_go(e);
    return step;
}

int64_t sb_scorer_label_count(sb_scorer *scorer)
{
    edition *e = hold_current(scorer);
    int64_t count = e->image.job->model.head_count;
    let_go(e);
    return count;
}

sb_status sb_scorer_save(sb_scorer *scorer, const char *path)
{
    edition *e = hold_current(scorer);
    sb_status status = image_save(&e->image, path);
    let_go(e);
    return status;
}

/* A desk that ran out of memory may be half made. */
static sb_status score_at_a_desk(sb_scorer *scorer, edition *e, const sb_rows *rows,
                                 sb_matrix probabilities)
{
    pthread_mutex_lock(&scorer->lock);
    desk *at = e->idle_desks;
    e->idle_desks = at ? at->next : NULL;
    pthread_mutex_unlock(&scorer->lock);
    SB_TRY(at ? SB_OK : HANDLE_NEW(at));

    sb_status status = desk_score(at, &e->decoder, &e->model, rows, probabilities);
    if (sb_status_code(status) == SB_ERROR_MEMORY) {
        handle_free(at);
        return status;
    }
    pthread_mutex_lock(&scorer->lock);
    at->next = e->idle_desks;
    e->idle_desks = at;
    pthread_mutex_unlock(&scorer->lock);
    return status;
}

sb_status sb_scorer_score(sb_scorer *scorer, const sb_rows *rows, sb_matrix probabilities)
{
    edition *e = hold_current(scorer);
    sb_status status = score_at_a_desk(scorer, e, rows, probabilities);
    let_go(e);
    return status;
}
