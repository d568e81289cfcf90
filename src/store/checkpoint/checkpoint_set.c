/* Adds, prunes and chooses among a run's checkpoints. */
#include "store/checkpoint/checkpoint_set.h"

#include <assert.h>

#include "base/folder.h"
#include "base/random.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "store/run_files.h"

#define PREFIX "step-"
#define UNFINISHED ".unfinished"
enum { STEP_DIGITS = 12, MAX_PASSES = 20 };

sb_status checkpoints_of_run(arena *memory, sb_context *context, const char *run, checkpoint_set *s)
{
    s->context = context;
    return path_join(memory, run, CHECKPOINTS_FOLDER, &s->folder);
}

static sb_status path_ending_in(arena *memory, const checkpoint_set *s, int64_t step,
                                const char *ending, const char **path)
{
    return arena_print(memory, path, "%s/" PREFIX "%0*" PRId64 "%s", s->folder, STEP_DIGITS, step,
                       ending);
}

sb_status checkpoints_path(arena *memory, const checkpoint_set *s, int64_t step, const char **path)
{
    return path_ending_in(memory, s, step, "", path);
}

/* What follows the step in an entry's name, or NULL for a name that is not ours. */
static const char *ending_of(const char *name, int64_t *step)
{
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) {
        return NULL;
    }
    const char *digits = name + strlen(PREFIX);
    bool is_ours = strspn(digits, "0123456789") == STEP_DIGITS &&
                   span_to_int64((span){digits, STEP_DIGITS}, step);
    return is_ours ? digits + STEP_DIGITS : NULL;
}

/* Oldest first. */
static sb_status list_steps(arena *memory, const checkpoint_set *s, size_list *steps)
{
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(memory, s->folder, &names, &count));
    SB_TRY(RESERVE(memory, steps->items, count));
    for (int64_t i = 0; i < count; i++) {
        int64_t step = 0;
        const char *ending = ending_of(names[i], &step);
        if (ending && !*ending && step > 0) {
            steps->items[steps->count++] = step;
        }
    }
    return SB_OK;
}

static sb_status remove_unfinished(const checkpoint_set *s)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, s->folder, &names, &count));
    sb_status status = SB_OK;
    for (int64_t i = 0; i < count; i++) {
        int64_t step = 0;
        const char *ending = ending_of(names[i], &step);
        const char *path = NULL;
        if (ending && strncmp(ending, UNFINISHED, strlen(UNFINISHED)) == 0) {
            sb_status named = path_ending_in(&scratch, s, step, ending, &path);
            status = status_first(status, named ? named : folder_remove(path));
        }
    }
    return status;
}

sb_status checkpoints_prepare(const checkpoint_set *s)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(folder_create(s->folder));
    SB_TRY(path_join(&scratch, s->folder, "..", &path));
    SB_TRY(folder_sync(path));
    SB_TRY(path_ending_in(&scratch, s, 0, UNFINISHED, &path));
    SB_TRY(folder_create(path));
    return folder_remove(path);
}

static sb_status rename_step(const checkpoint_set *s, int64_t step, const char *old_ending,
                             const char *new_ending)
{
    SCOPED_ARENA(scratch);
    const char *from = NULL;
    const char *to = NULL;
    assert(s->context->rank == 0 && step > 0);
    assert((*old_ending == 0) != (*new_ending == 0));
    SB_TRY(path_ending_in(&scratch, s, step, old_ending, &from));
    SB_TRY(path_ending_in(&scratch, s, step, new_ending, &to));
    if (*new_ending) {
        SB_TRY(folder_remove(to));
    }
    SB_TRY(path_rename(from, to));
    return folder_sync(s->folder);
}

sb_status checkpoints_prune(const checkpoint_set *s, int64_t kept_count, int64_t best_step,
                            size_list spared_steps)
{
    SCOPED_ARENA(scratch);
    size_list steps = {0};
    SB_TRY(list_steps(&scratch, s, &steps));
    for (int64_t i = 0; i < steps.count - kept_count; i++) {
        bool stays = steps.items[i] == best_step;
        for (int64_t k = 0; k < spared_steps.count; k++) {
            stays |= steps.items[i] == spared_steps.items[k];
        }
        if (!stays) {
            SB_TRY(rename_step(s, steps.items[i], "", UNFINISHED));
        }
    }
    return remove_unfinished(s);
}

static sb_status start_draft(arena *memory, const checkpoint_set *s, int64_t step, uint64_t tag,
                             const char **ending, const char **folder)
{
    SB_TRY(arena_print(memory, ending, UNFINISHED "-%016" PRIx64, tag));
    SB_TRY(path_ending_in(memory, s, step, *ending, folder));
    return s->context->rank == 0 ? folder_create(*folder) : SB_OK;
}

/* The draft's name is new each time, so that ranks of a job that is still dying cannot write into
 * it. */
sb_status checkpoints_add(const checkpoint_set *s, const run_state *state, int64_t *bytes)
{
    SCOPED_ARENA(scratch);
    sb_context *context = s->context;
    int64_t step = state->position.step;
    uint64_t tag = random_tag();
    const char *ending = NULL;
    const char *folder = NULL;
    SB_TRY(comm_broadcast(context, 0, &tag, sizeof tag));
    SB_TRY_ALL(context, start_draft(&scratch, s, step, tag, &ending, &folder));
    sb_status status = checkpoint_write(context, state, folder, bytes);
    if (context->rank == 0 && !context_is_broken(context)) {
        status =
            status ? status_first(status, folder_remove(folder)) : rename_step(s, step, ending, "");
    }
    return sb_context_agree(context, status);
}

static sb_status open_step(arena *memory, const checkpoint_set *s, int64_t step, checkpoint *c)
{
    const char *path = NULL;
    SB_TRY(checkpoints_path(memory, s, step, &path));
    SB_TRY(checkpoint_open(memory, path, c));
    int64_t held = c->position.step;
    return held == step ? SB_OK
                        : status_new(SB_ERROR_DAMAGED, "%s: holds step %" PRId64, path, held);
}

static sb_status confirm_absence(const checkpoint_set *s, int64_t step, sb_status absence)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(checkpoints_path(&scratch, s, step, &path));
    sb_status own = checkpoint_find_files(path);
    return own ? status_ignore_damage(own)
               : status_new(SB_ERROR_IO,
                            "%s, though rank 0 finds it; see that all ranks share the file system, "
                            "and try again",
                            absence->message);
}

/* A missing file counts as damage only if rank 0 misses it too. Otherwise the nodes see different
 * file systems. */
sb_status checkpoints_use_step(const checkpoint_set *s, int64_t step, checkpoint_use *use,
                               void *user)
{
    SCOPED_ARENA(memory);
    sb_context *context = s->context;
    checkpoint c = {0};
    sb_status status = sb_context_agree(context, open_step(&memory, s, step, &c));
    status = status ? status : use(&c, user);
    if (sb_status_code(status) != SB_ERROR_DAMAGED || !status_is_absence(status)) {
        return status;
    }
    sb_status other = context->rank == 0 ? confirm_absence(s, step, status) : SB_OK;
    return status_first(sb_context_agree(context, other), status);
}

static sb_status look_for_step(const checkpoint_set *s, int64_t step, path_kind *kind)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(checkpoints_path(&scratch, s, step, &path));
    return path_find(path, kind);
}

/* What looks like damage may be a running job's pruning, after which the whole folder is gone. */
static sb_status check_if_gone(const checkpoint_set *s, int64_t step, bool *is_gone)
{
    path_kind kind = PATH_ABSENT;
    SB_TRY_ALL(s->context, s->context->rank == 0 ? look_for_step(s, step, &kind) : SB_OK);
    *is_gone = kind == PATH_ABSENT;
    return comm_broadcast(s->context, 0, is_gone, sizeof *is_gone);
}

/* Gives all ranks rank 0's list. */
static sb_status share_steps(arena *memory, const checkpoint_set *s, size_list *steps)
{
    const int64_t step_bytes = sizeof *steps->items;
    SB_TRY_ALL(s->context, s->context->rank == 0 ? list_steps(memory, s, steps) : SB_OK);
    span bytes = {(const char *)steps->items, steps->count * step_bytes};
    SB_TRY(comm_share_bytes(memory, s->context, 0, &bytes));
    *steps = (size_list){(int64_t *)bytes.data, bytes.length / step_bytes};
    return SB_OK;
}

/* One pass from the newest checkpoint back, which ends early at one that `is_gone`. */
static sb_status try_from_newest(const checkpoint_set *s, checkpoint_use *use, void *user, warner w,
                                 int64_t *step, bool *is_gone)
{
    SCOPED_ARENA(scratch);
    size_list steps = {0};
    SB_TRY(share_steps(&scratch, s, &steps));
    *step = 0;
    for (int64_t i = steps.count - 1; i >= 0; i--) {
        *step = steps.items[i];
        sb_status damage = checkpoints_use_step(s, *step, use, user);
        if (sb_status_code(damage) != SB_ERROR_DAMAGED) {
            return damage;
        }
        sb_status status = check_if_gone(s, *step, is_gone);
        if (status || *is_gone) {
            sb_status_free(damage);
            return status;
        }
        if (i == 0) {
            return status_at(damage,
                             "every checkpoint in %s is damaged; restore one, or move that folder "
                             "away to start afresh. The oldest",
                             s->folder);
        }
        warn_of(w, status_at(damage,
                             "the checkpoint of step %" PRId64
                             " is damaged, so the one before it is tried",
                             *step));
    }
    return SB_OK;
}

sb_status checkpoints_use_newest(const checkpoint_set *s, checkpoint_use *use, void *user, warner w,
                                 int64_t *step)
{
    for (int i = 0; i < MAX_PASSES; i++) {
        bool is_gone = false;
        SB_TRY(try_from_newest(s, use, user, w, step, &is_gone));
        if (!is_gone) {
            return SB_OK;
        }
    }
    return status_new(SB_ERROR_IO,
                      "%s: the run removes its checkpoints faster than they can be read; wait for "
                      "its end, or raise train.keep_checkpoints",
                      s->folder);
}

typedef struct best_use {
    const checkpoint_set *checkpoints;
    checkpoint_use *use;
    void *user;
} best_use;

/* Damage to the best checkpoint becomes SB_ERROR_INPUT, so that the newest, which is whole, is not
 * passed over for it. */
static sb_status use_best(const checkpoint *newest, void *user)
{
    const best_use *b = user;
    int64_t step = newest->position.evaluations.best.step;
    if (step == 0 || step == newest->position.step) {
        return b->use(newest, b->user);
    }
    sb_status status = checkpoints_use_step(b->checkpoints, step, b->use, b->user);
    if (sb_status_code(status) == SB_ERROR_DAMAGED) {
        status->code = SB_ERROR_INPUT;
        return status_at(status,
                         "the best checkpoint, of step %" PRId64 ", cannot be read; try again if "
                         "the run is still going, or take the newest with --latest",
                         step);
    }
    return status;
}

sb_status checkpoints_use_run(sb_context *context, const char *run, bool takes_latest,
                              checkpoint_use *use, void *user, warner w)
{
    SCOPED_ARENA(scratch);
    checkpoint_set s;
    int64_t step = 0;
    SB_TRY_ALL(context, checkpoints_of_run(&scratch, context, run, &s));
    SB_TRY(takes_latest
               ? checkpoints_use_newest(&s, use, user, w, &step)
               : checkpoints_use_newest(&s, use_best, &(best_use){&s, use, user}, w, &step));
    return step ? SB_OK
                : REFUSE("%s: has no checkpoint; name the folder that was train's --out", run);
}

sb_status checkpoints_set_aside_after(const checkpoint_set *s, int64_t step)
{
    SCOPED_ARENA(scratch);
    size_list steps = {0};
    SB_TRY(list_steps(&scratch, s, &steps));
    for (int64_t i = 0; i < steps.count; i++) {
        if (steps.items[i] > step) {
            SB_TRY(rename_step(s, steps.items[i], "", ".damaged"));
        }
    }
    return SB_OK;
}
