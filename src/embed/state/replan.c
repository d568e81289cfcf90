/* Plans a collection again from a sample, and moves its state if that pays. Each rank sends away
 * its old slices a chunk at a time, and frees each chunk's pages, so that the tables are not held
 * twice. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/handle.h"
#include "embed/state/load.h"
#include "embed/state/state_private.h"

enum { CHUNK_BYTES = 32 << 20, LEAST_GAIN_NS = 1000000, LEAST_GAIN_PERCENT = 10 };

/* The next rows of a view that this rank has to send. */
typedef struct cursor {
    const sb_state *state;
    int64_t slice;
    int64_t rows_sent; /* of that slice */
} cursor;

static sb_status plan_anew(const sb_collection *old, const sb_batch *sample, int64_t batch_size,
                           sb_collection **planned)
{
    const plan_request *request = &old->request;
    sb_collection_options options = {sizeof options,
                                     request->tables.tables,
                                     request->tables.count,
                                     &request->optimizer,
                                     old->seed,
                                     .dedup = request->dedup,
                                     .sample = sample,
                                     .batch_size = batch_size,
                                     .wire_dtype = request->wire_dtype};
    return collection_plan_here(old->context, &options, &request->profile, planned);
}

/* Both placements are judged by the new statistics. */
static sb_status weigh_move(const sb_collection *old, const sb_collection *planned, bool *pays)
{
    SCOPED_ARENA(scratch);
    plan unmoved = {&planned->request, old->plan.placements, .is_relayed = old->plan.is_relayed};
    SB_TRY(plan_predict(&scratch, &unmoved));
    double before_ns = load_ns(plan_slowest_rank(&unmoved));
    double gain_ns = before_ns - load_ns(plan_slowest_rank(&planned->plan));
    *pays = gain_ns >= fmax(LEAST_GAIN_NS, before_ns * LEAST_GAIN_PERCENT / 100);
    return SB_OK;
}

/* A chunk with no rows means that all are sent. Copies are left to the slice that they repeat. */
static sb_status next_chunk(cursor *at, sb_slice *chunk, int64_t *bytes)
{
    const slice_list *list = &at->state->list;
    *chunk = (sb_slice){.struct_size = sizeof *chunk};
    *bytes = 0;
    for (; at->slice < list->slice_count; at->slice++, at->rows_sent = 0) {
        const tensor_slice *whole = &list->slices[at->slice];
        int64_t rows_left = range_size(whole->rows) - at->rows_sent;
        if (!whole->is_copy && rows_left > 0) {
            int64_t row_bytes = slice_row_bytes(whole);
            int64_t index = at->slice - at->state->arrays[whole->tensor].slices.begin;
            SB_TRY(sb_state_slice(at->state, whole->tensor, index, chunk));
            chunk->first_row += at->rows_sent;
            chunk->rows = min64(rows_left, divide_up(CHUNK_BYTES, row_bytes));
            chunk->data = (char *)chunk->data + at->rows_sent * row_bytes;
            *bytes = chunk->rows * row_bytes;
            at->rows_sent += chunk->rows;
            break;
        }
    }
    return SB_OK;
}

/* Only whole pages, since their neighbours may be in use. A refusal costs memory alone. */
static void release_pages(char *data, int64_t bytes)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t skipped = (int64_t)(-(uintptr_t)data % (uintptr_t)page);
    if (bytes - skipped >= page) {
        madvise(data + skipped, (size_t)((bytes - skipped) / page * page), MADV_DONTNEED);
    }
}

static sb_status move_state(const sb_state *from, sb_state *to)
{
    const sb_collection *old = from->collection;
    cursor at = {.state = from};
    for (int64_t most_bytes = 1; most_bytes > 0;) {
        sb_slice chunk;
        int64_t bytes = 0;
        SB_TRY_ALL(old->context, next_chunk(&at, &chunk, &bytes));
        SB_TRY(sb_state_write(to, bytes > 0 ? &chunk : NULL));
        release_pages(chunk.data, bytes);
        most_bytes = bytes;
        SB_TRY(comm_reduce_ints(old->context, COMM_MAX, &most_bytes, 1));
    }
    to->collection->lr_scale = old->lr_scale;
    return sb_state_commit(to, old->steps, old->seed);
}

static sb_status open_views(arena *memory, sb_collection *old, sb_collection *planned,
                            sb_state **from, sb_state **to)
{
    SB_TRY(collection_allocate(planned));
    SB_TRY(state_open(memory, old, from));
    return state_open(memory, planned, to);
}

/* Sets `has_begun` before the old collection loses its first page. */
static sb_status move_if_it_pays(sb_collection *old, sb_collection *planned, bool *has_begun)
{
    SCOPED_ARENA(scratch);
    sb_state *from = NULL;
    sb_state *to = NULL;
    bool pays = false;
    sb_status local = weigh_move(old, planned, &pays);
    ballot b = {.figures = {pays}};
    SB_TRY(comm_enter_with(old->context, (call){.name = __func__}, local, &b));
    if (!b.figures[0]) {
        return SB_OK;
    }
    SB_TRY_ALL(old->context, open_views(&scratch, old, planned, &from, &to));
    assert(from && to);
    *has_begun = true;
    return status_at(move_state(from, to), "the tables were lost as they moved to a better plan");
}

sb_status sb_collection_replan(sb_collection **collection, const sb_batch *sample,
                               int64_t batch_size)
{
    sb_collection *old = *collection;
    sb_collection *planned = NULL;
    bool has_begun = false;
    SB_TRY(state_enter_load(old, __func__, SB_OK));
    if (old->request.given) {
        return SB_OK;
    }
    sb_status status = plan_anew(old, sample, batch_size, &planned);
    status = status ? status : move_if_it_pays(old, planned, &has_begun);
    if (!has_begun) {
        sb_collection_destroy(planned);
        return status;
    }
    sb_collection_destroy(old);
    *collection = planned;
    return collection_keep_unless(status, collection);
}
