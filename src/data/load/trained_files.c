/* Estimates a file's overlap with the trained files from their MinHash sketches. A sketch has all
 * of its file's passages up to its highest hash. So two sketches can be compared only below the
 * lower of their highest hashes, and a match there is scaled up for the passages above it. */
#include "data/load/trained_files.h"

static sb_status add_summary(arena *memory, uint64_t hash, trained_summary summary,
                             trained_index *index)
{
    int64_t known = index->hashes.count;
    int64_t number = 0;
    if (hash == 0) {
        return SB_OK;
    }
    SB_TRY(hash_index_add(memory, &index->hashes, hash, &number));
    SB_TRY(RESERVE(memory, index->summaries, index->hashes.count));
    trained_summary *kept = &index->summaries[number];
    kept->held = number < known ? least_fractions(kept->held, summary.held) : summary.held;
    kept->heeds_horizon = summary.heeds_horizon && (number >= known || kept->heeds_horizon);
    kept->highest_passage = summary.highest_passage > kept->highest_passage
                                ? summary.highest_passage
                                : kept->highest_passage;
    return SB_OK;
}

sb_status trained_index_make(arena *memory, const trained_file *files, int64_t count,
                             trained_index *index)
{
    *index = (trained_index){0};
    for (const trained_file *f = files; f < files + count; f++) {
        trained_summary summary = {f->held, f->heeds_horizon,
                                   f->passage_count ? f->passages[f->passage_count - 1] : 0};
        SB_TRY(add_summary(memory, f->fingerprint, summary, index));
        SB_TRY(add_summary(memory, f->contents, summary, index));
        for (int64_t i = 0; i < f->passage_count; i++) {
            SB_TRY(add_summary(memory, f->passages[i] & PASSAGE_RECURS ? 0 : f->passages[i],
                               summary, index));
        }
    }
    return SB_OK;
}

/* Finds a hash, and lowers what may be held out to what its files held out. */
static const trained_summary *find_summary(const trained_index *index, uint64_t hash,
                                           overlap *found)
{
    int64_t number = hash_index_find(&index->hashes, hash);
    if (number < 0) {
        return NULL;
    }
    found->unseen = least_fractions(found->unseen, index->summaries[number].held);
    found->heeds_horizon &= index->summaries[number].heeds_horizon;
    return &index->summaries[number];
}

overlap trained_index_overlap(const trained_index *index, const cache_entry *e)
{
    const passage_sample *own = &e->parse_stats.passages;
    overlap found = {.unseen = {1, 1}, .heeds_horizon = true};
    if (e->parse_stats.rows == 0) {
        return found;
    }
    found.fraction += find_summary(index, e->facts.fingerprint, &found) != NULL;
    found.fraction += find_summary(index, e->parse_stats.contents, &found) != NULL;
    for (int64_t i = 0; i < own->count; i++) {
        const trained_summary *summary = find_summary(index, own->hashes[i], &found);
        if (summary) {
            double stands_for =
                (double)own->hashes[own->count - 1] / (double)summary->highest_passage;
            found.fraction += fmax(stands_for, 1) / (double)own->count;
        }
    }
    found.fraction = fmin(found.fraction, 1);
    return found;
}
