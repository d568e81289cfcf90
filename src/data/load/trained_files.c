/* A sample has all passages up to its highest hash. So two samples can be compared only below the
 * lower of their highest hashes, and a match there stands for those that are missed above it. */
#include "data/load/trained_files.h"

static sb_status add_trace(arena *memory, uint64_t hash, trained_trace trace, trained_index *index)
{
    int64_t known = index->hashes.count;
    int64_t number = 0;
    if (hash == 0) {
        return SB_OK;
    }
    SB_TRY(hash_index_add(memory, &index->hashes, hash, &number));
    SB_TRY(RESERVE(memory, index->traces, index->hashes.count));
    trained_trace *kept = &index->traces[number];
    kept->held = number < known ? least_shares(kept->held, trace.held) : trace.held;
    kept->highest_passage = trace.highest_passage > kept->highest_passage ? trace.highest_passage
                                                                          : kept->highest_passage;
    return SB_OK;
}

sb_status trained_index_make(arena *memory, const trained_file *files, int64_t count,
                             trained_index *index)
{
    *index = (trained_index){0};
    for (const trained_file *f = files; f < files + count; f++) {
        trained_trace trace = {f->held, f->passage_count ? f->passages[f->passage_count - 1] : 0};
        SB_TRY(add_trace(memory, f->fingerprint, trace, index));
        SB_TRY(add_trace(memory, f->contents, trace, index));
        for (int64_t i = 0; i < f->passage_count; i++) {
            SB_TRY(add_trace(memory, f->passages[i] & PASSAGE_RECURS ? 0 : f->passages[i], trace,
                             index));
        }
    }
    return SB_OK;
}

/* Also lowers the overlap's shares to those of the trace. */
static const trained_trace *find_trace(const trained_index *index, uint64_t hash, overlap *found)
{
    int64_t number = hash_index_find(&index->hashes, hash);
    if (number < 0) {
        return NULL;
    }
    found->unseen = least_shares(found->unseen, index->traces[number].held);
    return &index->traces[number];
}

overlap trained_index_overlap(const trained_index *index, const cache_entry *e)
{
    const passage_sample *own = &e->parse_stats.passages;
    overlap found = {.unseen = {1, 1}};
    if (e->parse_stats.rows == 0) {
        return found;
    }
    found.share += find_trace(index, e->facts.fingerprint, &found) != NULL;
    found.share += find_trace(index, e->parse_stats.contents, &found) != NULL;
    for (int64_t i = 0; i < own->count; i++) {
        const trained_trace *trace = find_trace(index, own->hashes[i], &found);
        if (trace) {
            double stands_for =
                (double)own->hashes[own->count - 1] / (double)trace->highest_passage;
            found.share += fmax(stands_for, 1) / (double)own->count;
        }
    }
    found.share = fmin(found.share, 1);
    return found;
}
