/* Rank 0 lays the draft out. It writes the header last. */
#include "store/joint_file.h"

#include "dist/gather.h"

typedef struct joint_file {
    arena *memory;
    sb_context *context;
    const piece_list *list;
    span location; /* the path of the draft, with its zero byte */
    file *opened;
    span offsets; /* of rank 0's tensors */
} joint_file;

static sb_status lay_out(joint_file *f, const draft *out)
{
    span header;
    int64_t *offsets = NULL;
    SB_TRY(pieces_lay_out(f->memory, f->list, &header));
    SB_TRY(RESERVE(f->memory, offsets, f->list->tensor_count));
    for (int64_t i = 0; i < f->list->tensor_count; i++) {
        offsets[i] = f->list->tensors[i].offset;
    }
    f->offsets = (span){(const char *)offsets, f->list->tensor_count * (int64_t)sizeof *offsets};
    f->location = span_of(out->claim->draft_path);
    f->location.length++;
    f->opened = out->file;
    return SB_OK;
}

static sb_status join_draft(joint_file *f)
{
    const int64_t *offsets = (const int64_t *)f->offsets.data;
    if (f->list->tensor_count > f->offsets.length / (int64_t)sizeof *offsets) {
        return REFUSE("%s: the ranks have different tensors for it", f->location.data);
    }
    for (int64_t i = 0; i < f->list->tensor_count; i++) {
        f->list->tensors[i].offset = offsets[i];
    }
    return file_open(f->memory, f->location.data, FILE_UPDATE, &f->opened);
}

static sb_status write_pieces(joint_file *f)
{
    if (f->context->rank != 0) {
        SB_TRY(join_draft(f));
    }
    return pieces_write_into(f->list, f->opened);
}

sb_status joint_file_fill(sb_context *context, const piece_list *list, const draft *out,
                          share_writer *writer, void *subject)
{
    SCOPED_ARENA(scratch);
    joint_file f = {&scratch, context, .list = list};
    bool is_first = context->rank == 0;
    SB_TRY_ALL(context, is_first ? lay_out(&f, out) : SB_OK);
    SB_TRY(dist_share_bytes(&scratch, context, 0, &f.offsets));
    SB_TRY(dist_share_bytes(&scratch, context, 0, &f.location));
    SB_TRY_ALL(context, write_pieces(&f));
    if (writer) {
        SB_TRY(writer(f.opened, subject));
    }
    return sb_context_agree(context,
                            is_first ? pieces_write_header(list, f.opened) : file_sync(f.opened));
}

sb_status joint_file_write(sb_context *context, const piece_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    draft out = {0};
    bool is_first = context->rank == 0;
    SB_TRY_ALL(context, is_first ? draft_open(&scratch, path, &out) : SB_OK);
    SB_TRY(joint_file_fill(context, list, &out, NULL, NULL));
    return sb_context_agree(context, is_first ? draft_publish(&out) : SB_OK);
}
