/* Shares the update of a rank's shards among its threads. A small shard goes whole to one thread,
 * and stays in its cache from the sort to the update. A large one has all threads, which share its
 * sort and then its distinct rows. Either way each row is summed and written by one thread. */
#include "embed/update/update.h"

#include "kernel/trial.h"

/* What a distinct row costs besides its floats, in floats moved. */
enum { UPDATE_WORK = 64 };

/* A shard with more ids than this gets all threads. An eighth of a thread's share lets the threads
 * finish together. The limit rises to a half where a shard's sort is too short to share. */
static int64_t most_ids_of_small_shard(const owner *o)
{
    int64_t ids = 0;
    for (int64_t i = 0; i < o->shard_count; i++) {
        ids += o->shards[i].arrivals.id_count;
    }
    int64_t share = ids / o->vectors->team.size;
    return max64(share / 8, min64(share / 2, transpose_most_unshared(o->vectors->team)));
}

static sb_status list_arrivals(arena *memory, owned_shard *s, route *const *routes,
                               int64_t route_count)
{
    gradient_parcels *all = &s->arrivals;
    int64_t parcel_count = 0;
    for (int64_t r = 0; r < route_count; r++) {
        parcel_count += owned_parcels(s, routes[r]).count;
    }
    SB_TRY(RESERVE_AMPLY(memory, all->items, parcel_count));
    *all = (gradient_parcels){.items = all->items};
    for (int64_t r = 0; s->kind != UPDATE_NONE && r < route_count; r++) {
        parcel_list parcels = owned_parcels(s, routes[r]);
        for (const parcel *p = parcels.items; p < parcels.items + parcels.count; p++) {
            all->items[all->count++] = (gradient_parcel){p, (uint32_t)all->id_count};
            all->id_count += p->id_count;
            all->has_weights |= p->weights != NULL;
        }
    }
    if (all->id_count > INT32_MAX) {
        return REFUSE("table \"%s\": a shard would get the gradients of more than %d ids in one "
                      "step; use fewer lookups or more ranks",
                      s->table->name, INT32_MAX);
    }
    return row_lists_reserve(memory, all, &s->lists);
}

sb_status update_reserve(arena *memory, owner *o, route *const *routes, int64_t route_count)
{
    int64_t most_ids = 0;
    int64_t widest = 0;
    bool has_weights = false;
    o->unsorted_count = o->shard_count;
    for (int64_t i = 0; i < o->shard_count; i++) {
        owned_shard *s = &o->shards[i];
        s->is_sorted = false;
        SB_TRY(list_arrivals(memory, s, routes, route_count));
        most_ids = max64(most_ids, s->arrivals.id_count);
        widest = max64(widest, s->parameters.weights.columns);
        has_weights |= s->arrivals.has_weights;
    }
    int64_t most_alone = min64(most_ids, most_ids_of_small_shard(o));
    int threads = o->vectors->team.size;
    for (int thread = 0; thread < threads; thread++) {
        owner_scratch *scratch = &o->scratch[thread];
        SB_TRY(RESERVE(memory, scratch->sum, 2 * widest));
        SB_TRY(RESERVE(memory, scratch->trial, TRIAL_ROWS * widest));
        bool is_shared = thread == 0; /* all threads sort a large shard in the first's scratch */
        SB_TRY(transpose_reserve(memory, is_shared ? most_ids : most_alone, has_weights,
                                 is_shared ? threads : 1, &scratch->transpose));
    }
    return SB_OK;
}

/* A keyed shard's spare row sorts last, and is left out. */
row_gradients updater_gradients(updater u, owned_shard *s)
{
    if (!s->is_sorted) {
        s->gradients = transpose(u.team, &s->arrivals, s->parameters.weights.rows + s->table->keyed,
                                 &u.scratch->transpose, s->lists);
        int64_t count = s->gradients.bags.count;
        if (count > 0 && s->gradients.rows[count - 1] == s->parameters.weights.rows) {
            s->gradients.bags.count--;
        }
        s->is_sorted = true;
    }
    s->gradients.base = u.vectors->buffer;
    return s->gradients;
}

bool update_sort_ahead(owner *o)
{
    if (o->unsorted_count == 0) {
        return false;
    }
    meter *m = &o->vectors->context->meter;
    activity before = meter_switch(m, DOING_UPDATE);
    updater_gradients(updater_of_rank(o), &o->shards[--o->unsorted_count]);
    meter_switch(m, before);
    return true;
}

/* One kernel on a shard's touched rows. */
typedef struct row_pass {
    updater updater;
    row_gradients work;
    int64_t dim;
    const parameters *parameters;
    const optimizer_step *step;
    float *squares; /* to write instead of updating, or NULL */
} row_pass;

static int64_t work_of_rows(const void *subject, int64_t item)
{
    (void)item;
    const row_pass *pass = subject;
    bag_list bags = pass->work.bags;
    return bags.count
               ? bags.ends[bags.count - 1] * pass->dim + bags.count * (pass->dim + UPDATE_WORK)
               : 0;
}

static void run_on_rows(const void *subject, task t)
{
    const row_pass *pass = subject;
    const kernel_set *kernels = pass->updater.vectors->context->kernels;
    row_gradients all = pass->work;
    range rows = task_bags(t, all.bags);
    row_gradients work = {all.rows + rows.begin, bag_list_slice(all.bags, rows), all.base,
                          pass->updater.scratch[t.thread].sum,
                          all.mean_squares ? all.mean_squares + rows.begin : NULL};
    if (pass->squares) {
        kernels->square_rows(pass->squares + rows.begin, pass->dim, &work);
        return;
    }
    kernels->update_rows(pass->parameters, pass->step, &work);
    uint32_t *changed = pass->parameters->changed;
    for (int64_t i = 0; changed && i < work.bags.count; i++) {
        changed[work.rows[i]] = (uint32_t)pass->step->number;
    }
}

void updater_update_rows(updater u, const parameters *p, const optimizer_step *step,
                         row_gradients work)
{
    row_pass pass = {u, work, p->weights.columns, p, .step = step};
    team_run(u.team, (task_list){run_on_rows, work_of_rows, &pass, 1, true});
}

void updater_square_rows(updater u, float *out, int64_t dim, row_gradients work)
{
    row_pass pass = {u, work, .dim = dim};
    pass.squares = out;
    team_run(u.team, (task_list){run_on_rows, work_of_rows, &pass, 1, true});
}

void updater_take_step(updater u, owned_shard *s, row_gradients work)
{
    if (u.is_trial) {
        trial t = {u.vectors->context->kernels, &s->parameters, &s->step, u.scratch->trial};
        work.sum = u.scratch->sum;
        s->overflowing_row = trial_find_overflow(t, &work);
    } else {
        updater_update_rows(u, &s->parameters, &s->step, work);
    }
}

typedef struct independent_shards {
    updater updater;
    const owner *owner;
    int64_t most_small_ids;
} independent_shards;

static int64_t independent_ids(const owned_shard *s)
{
    return s->kind == UPDATE_ALONE ? s->arrivals.id_count : 0;
}

static void update_shard(updater u, owned_shard *s)
{
    updater_take_step(u, s, updater_gradients(u, s));
}

/* The rows that were pooled last are the likeliest to be in cache still. */
static owned_shard *shard_from_last(const independent_shards *all, int64_t item)
{
    return &all->owner->shards[all->owner->shard_count - 1 - item];
}

static int64_t work_of_small_shard(const void *subject, int64_t item)
{
    const independent_shards *all = subject;
    const owned_shard *s = shard_from_last(all, item);
    int64_t ids = independent_ids(s);
    return ids <= all->most_small_ids ? ids * (UPDATE_WORK + s->parameters.weights.columns) : 0;
}

static void update_small_shard(const void *subject, task t)
{
    const independent_shards *all = subject;
    updater alone = {team_member(all->updater.team, t), all->updater.vectors,
                     all->updater.scratch + t.thread, all->updater.is_trial};
    update_shard(alone, shard_from_last(all, t.item));
}

void update_independent_shards(const owner *o, updater u)
{
    independent_shards all = {u, o, most_ids_of_small_shard(o)};
    team_run(u.team, (task_list){update_small_shard, work_of_small_shard, &all,
                                 .item_count = o->shard_count});
    for (int64_t item = 0; item < o->shard_count; item++) {
        owned_shard *s = shard_from_last(&all, item);
        if (independent_ids(s) > all.most_small_ids) {
            update_shard(all.updater, s);
        }
    }
}
