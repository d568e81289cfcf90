/* Writes one safetensors file from all ranks. Rank 0 lays the draft out, and writes the header
 * last. The strips of a column-wise tensor are first mailed together into whole rows, since a strip
 * alone would take a write for each row. */
#include "store/joint_file.h"

#include "comm/gather.h"
#include "store/checksum.h"
#include "store/metadata.h"

/* A rank converts or puts together a chunk of rows at a time. The number of chunks in a round
 * bounds what the owner of a strip sends at once. */
enum { CHUNK_BYTES = 4 << 20, MAX_CHUNKS_IN_A_ROUND = 16 };

/* What rank 0 tells the others. */
typedef struct draft_layout {
    span path;    /* with its zero byte */
    span offsets; /* of its tensors, as int64_t */
} draft_layout;

static sb_status lay_out(arena *memory, const slice_list *list, const draft *out,
                         draft_layout *layout)
{
    span header;
    int64_t *offsets = NULL;
    SB_TRY(slices_lay_out(memory, list, &header));
    SB_TRY(RESERVE(memory, offsets, list->tensor_count));
    for (int64_t i = 0; i < list->tensor_count; i++) {
        offsets[i] = list->tensors[i].offset;
    }
    layout->offsets = (span){(const char *)offsets, list->tensor_count * (int64_t)sizeof *offsets};
    layout->path = span_of(out->claim->draft_path);
    layout->path.length++;
    return SB_OK;
}

static int64_t count_tensors(const draft_layout *layout)
{
    return layout->offsets.length / (int64_t)sizeof(int64_t);
}

static sb_status join_draft(arena *memory, const draft_layout *layout, const draft *out,
                            joint_file *f)
{
    file *opened = out->file;
    if (f->list->tensor_count > count_tensors(layout)) {
        return REFUSE("%s: the ranks have different tensors for it", layout->path.data);
    }
    for (int64_t i = 0; i < f->list->tensor_count; i++) {
        f->list->tensors[i].offset = ((const int64_t *)layout->offsets.data)[i];
    }
    if (f->context->rank != 0) {
        SB_TRY(file_open(memory, layout->path.data, FILE_UPDATE, &opened));
    }
    return page_writer_init(memory, f->context, opened, &f->pages);
}

sb_status joint_file_write_rows(joint_file *f, const tensor *t, range rows, const void *data)
{
    f->checksum += checksum_of_rows(t, rows, data);
    return page_writer_put(&f->pages, t->offset + tensor_bytes(t, rows.begin),
                           (span){data, tensor_bytes(t, range_size(rows))});
}

static int64_t chunk_rows(const tensor *t)
{
    return divide_up(CHUNK_BYTES, tensor_bytes(t, 1));
}

/* Makes room in `chunk`, whose data starts as NULL, for these whole rows in the file's type. */
static sb_status reserve_chunk(arena *memory, const tensor *t, range rows, tensor_slice *chunk)
{
    *chunk = slice_of_all(0, t, chunk->data);
    chunk->rows = rows;
    return arena_reserve(memory, &chunk->data, tensor_bytes(t, range_size(rows)), 1);
}

static sb_status write_whole_rows(joint_file *f, const tensor *t, const tensor_slice *slice)
{
    SCOPED_ARENA(scratch);
    if (slice->type == t->type) {
        return joint_file_write_rows(f, t, slice->rows, slice->data);
    }
    tensor_slice chunk = {0};
    for (int64_t first = slice->rows.begin; first < slice->rows.end; first = chunk.rows.end) {
        range rows = {first, min64(first + chunk_rows(t), slice->rows.end)};
        SB_TRY(reserve_chunk(&scratch, t, rows, &chunk));
        slice_copy_overlap(slice, &chunk);
        SB_TRY(joint_file_write_rows(f, t, rows, chunk.data));
    }
    return SB_OK;
}

/* Brings one tensor's strips to the ranks that write its rows. Chunk n goes to rank n modulo the
 * number of ranks. */
typedef struct strip_gather {
    joint_file *file;
    arena *memory;
    mail strips;
    const tensor *tensor;
    range slices;       /* this rank's of the tensor, as positions in the list */
    tensor_slice chunk; /* which this rank puts together in this round; it may have no rows */
} strip_gather;

static sb_status post_strip(strip_gather *gather, const tensor_slice *slice, range rows, int rank)
{
    tensor_slice sent = *slice;
    sent.rows = range_overlap(slice->rows, rows);
    return slice_bytes(&sent) > 0 && !slice->is_copy
               ? mail_post_slice(&gather->strips, rank, sent, slice)
               : SB_OK;
}

static sb_status post_chunks(strip_gather *gather, range chunks)
{
    const sb_context *context = gather->file->context;
    const tensor *t = gather->tensor;
    gather->chunk.rows = (range){0, 0};
    for (int64_t n = chunks.begin; n < chunks.end; n++) {
        range rows = {n * chunk_rows(t), min64((n + 1) * chunk_rows(t), t->rows)};
        int rank = (int)(n % context->size);
        if (rank == context->rank) {
            SB_TRY(reserve_chunk(gather->memory, t, rows, &gather->chunk));
        }
        for (int64_t i = gather->slices.begin; i < gather->slices.end; i++) {
            SB_TRY(post_strip(gather, &gather->file->list->slices[i], rows, rank));
        }
    }
    return SB_OK;
}

static sb_status write_strips(strip_gather *gather)
{
    joint_file *f = gather->file;
    int64_t count = divide_up(gather->tensor->rows, chunk_rows(gather->tensor));
    int64_t at_once = min64(f->context->size, MAX_CHUNKS_IN_A_ROUND);
    for (int64_t first = 0; first < count; first += at_once) {
        sb_status status = post_chunks(gather, (range){first, min64(first + at_once, count)});
        SB_TRY(mail_deliver(&gather->strips, status, mail_copy_slice, &gather->chunk));
        status =
            range_size(gather->chunk.rows) > 0
                ? joint_file_write_rows(f, gather->tensor, gather->chunk.rows, gather->chunk.data)
                : SB_OK;
        SB_TRY(page_writer_flush(&f->pages, status));
    }
    return SB_OK;
}

/* Collective. Marks the tensors of which any rank has a strip. */
static sb_status find_strips(arena *memory, const joint_file *f, int64_t count, int64_t **is_cut)
{
    const slice_list *list = f->list;
    SB_TRY_ALL(f->context, RESERVE(memory, *is_cut, count));
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        (*is_cut)[slice->tensor] |=
            range_size(slice->columns) < list->tensors[slice->tensor].columns;
    }
    return comm_reduce_ints(f->context, COMM_MAX, *is_cut, (int)count);
}

static sb_status write_uncut_tensors(joint_file *f, const int64_t *is_cut)
{
    const slice_list *list = f->list;
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        if (!slice->is_copy && !is_cut[slice->tensor]) {
            SB_TRY(write_whole_rows(f, &list->tensors[slice->tensor], slice));
        }
    }
    return SB_OK;
}

static sb_status write_slices(joint_file *f, int64_t tensor_count)
{
    SCOPED_ARENA(scratch);
    const slice_list *list = f->list;
    strip_gather gather = {f, .memory = &scratch};
    int64_t *is_cut = NULL;
    SB_TRY(find_strips(&scratch, f, tensor_count, &is_cut));
    SB_TRY_ALL(f->context, write_uncut_tensors(f, is_cut));
    SB_TRY_ALL(f->context, mail_init(&scratch, f->context, &gather.strips));
    range *own = &gather.slices;
    for (int64_t t = 0; t < list->tensor_count; t++) {
        own->begin = own->end;
        while (own->end < list->slice_count && list->slices[own->end].tensor == t) {
            own->end++;
        }
        gather.tensor = &list->tensors[t];
        SB_TRY(is_cut[t] ? write_strips(&gather) : SB_OK);
    }
    return SB_OK;
}

sb_status joint_file_start(arena *memory, sb_context *context, const slice_list *list,
                           const draft *out, joint_file *f)
{
    draft_layout layout = {0};
    *f = (joint_file){context, .list = list};
    SB_TRY_ALL(context, out->claim ? lay_out(memory, list, out, &layout) : SB_OK);
    SB_TRY(comm_share_bytes(memory, context, 0, &layout.offsets));
    SB_TRY(comm_share_bytes(memory, context, 0, &layout.path));
    SB_TRY_ALL(context, join_draft(memory, &layout, out, f));
    return write_slices(f, count_tensors(&layout));
}

static sb_status write_header(joint_file *f, uint64_t of_rows)
{
    SCOPED_ARENA(scratch);
    json_t *metadata = f->list->metadata;
    span header;
    if (json_object_get(metadata, CHECKSUM_METADATA)) {
        SB_TRY(metadata_set(metadata, CHECKSUM_METADATA,
                            json_of_hash(of_rows + checksum_of_metadata(metadata))));
    }
    SB_TRY(slices_lay_out(&scratch, f->list, &header));
    return page_writer_put(&f->pages, 0, header);
}

/* Rank 0 does not sync here, since publishing the draft does. */
sb_status joint_file_finish(joint_file *f, sb_status local)
{
    bool is_first = f->context->rank == 0;
    uint64_t of_rows = f->checksum;
    SB_TRY_ALL(f->context, local);
    SB_TRY(comm_sum_hashes(f->context, &of_rows));
    SB_TRY(page_writer_flush(&f->pages, is_first ? write_header(f, of_rows) : SB_OK));
    return sb_context_agree(f->context, is_first ? SB_OK : file_sync(f->pages.file));
}

sb_status joint_file_write(sb_context *context, const slice_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    draft out = {0};
    joint_file f;
    bool is_first = context->rank == 0;
    SB_TRY_ALL(context, is_first ? draft_open(&scratch, path, &out) : SB_OK);
    SB_TRY(joint_file_start(&scratch, context, list, &out, &f));
    SB_TRY(joint_file_finish(&f, SB_OK));
    return sb_context_agree(context, is_first ? draft_publish(&out) : SB_OK);
}
