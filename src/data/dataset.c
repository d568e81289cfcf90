/* Records lie in chunks, which never move, so a dataset grows without being copied. */
#include "data/dataset.h"

#include "core/numbers.h"
#include "core/random.h"
#include "data/record.h"

enum { CHUNK_BYTES = 4 << 20 };

sb_status dataset_append(arena *memory, dataset *d, const encoder *e)
{
    if (e->record_bytes > d->chunk_room) {
        d->chunk = NULL;
        d->chunk_room = max64(CHUNK_BYTES, e->record_bytes);
        SB_TRY(RESERVE(memory, d->chunk, d->chunk_room));
    }
    SB_TRY(RESERVE(memory, d->records, d->row_count + 1));
    d->records[d->row_count++] = memcpy(d->chunk, e->record, (size_t)e->record_bytes);
    d->digest = random_bits(d->digest, hash_span((span){(char *)e->record, e->record_bytes}));
    d->chunk += e->record_bytes;
    d->chunk_room -= e->record_bytes;
    d->bytes += e->record_bytes + (int64_t)sizeof *d->records;
    return SB_OK;
}

static sb_status gather_labels_and_dense(arena *memory, int64_t dense_count, gathered *out)
{
    samples *s = &out->samples;
    SB_TRY(RESERVE(memory, s->labels, s->count));
    SB_TRY(matrix_reserve(memory, &s->dense, s->count, dense_count));
    size_t dense_bytes = (size_t)dense_count * sizeof(float);
    for (int64_t i = 0; i < s->count; i++) {
        s->labels[i] = out->cursors[i][0];
        memcpy(matrix_row(s->dense, i), out->cursors[i] + 1, dense_bytes);
        out->cursors[i] += 1 + dense_bytes;
    }
    return SB_OK;
}

/* Records go by sample and batches by key, so each sample's cursor moves one bag for each key. */
static sb_status gather_bags(arena *memory, const encoder *e, team reader, gathered *out)
{
    int64_t bag_count = 0;
    int64_t value_count = 0;
    SB_TRY(RESERVE(memory, out->lengths, e->input_count * out->samples.count));
    for (int64_t key = 0; key < e->input_count; key++) {
        for (int64_t i = 0; i < out->samples.count; i++) {
            int64_t first = value_count;
            for (int64_t id; (id = record_take_id(&out->cursors[i])) != END_OF_BAG;) {
                SB_TRY(RESERVE_AMPLY(memory, out->values, value_count + 1));
                out->values[value_count++] = id;
            }
            out->lengths[bag_count++] = (int32_t)(value_count - first);
        }
        team_pause(reader);
    }
    out->samples.batch.arrays = (sb_batch_arrays){.keys = e->keys,
                                                  .key_count = e->input_count,
                                                  .lengths = {out->lengths, bag_count, SB_INT32},
                                                  .values = {out->values, value_count, SB_INT64}};
    return SB_OK;
}

sb_status dataset_gather(arena *memory, const dataset *d, const encoder *e, sb_ints rows,
                         team reader, gathered *out)
{
    out->samples.count = rows.count;
    SB_TRY(RESERVE(memory, out->cursors, rows.count));
    for (int64_t i = 0; i < rows.count; i++) {
        out->cursors[i] = d->records[ints_at(rows, i)];
    }
    SB_TRY(gather_labels_and_dense(memory, e->dense_count, out));
    return gather_bags(memory, e, reader, out);
}
