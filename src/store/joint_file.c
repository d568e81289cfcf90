/* Rank 0 creates the draft and lays it out. It writes the header last. */
#include "store/joint_file.h"

#include "dist/gather.h"

typedef struct joint_file {
    arena *memory;
    sb_context *context;
    const piece_list *list;
    const char *path;
    const char *draft;
    file *opened;
    span offsets; /* of rank 0's tensors */
} joint_file;

static sb_status create_draft(joint_file *f)
{
    span header;
    int64_t *offsets = NULL;
    SB_TRY(pieces_lay_out(f->memory, f->list, &header));
    SB_TRY(RESERVE(f->memory, offsets, f->list->tensor_count));
    for (int64_t i = 0; i < f->list->tensor_count; i++) {
        offsets[i] = f->list->tensors[i].offset;
    }
    f->offsets = (span){(const char *)offsets, f->list->tensor_count * (int64_t)sizeof *offsets};
    return file_open(f->memory, f->draft, FILE_CREATE, &f->opened);
}

static sb_status join_draft(joint_file *f)
{
    const int64_t *offsets = (const int64_t *)f->offsets.data;
    if (f->list->tensor_count > f->offsets.length / (int64_t)sizeof *offsets) {
        return REFUSE("%s: the ranks have different tensors for it", f->path);
    }
    for (int64_t i = 0; i < f->list->tensor_count; i++) {
        f->list->tensors[i].offset = offsets[i];
    }
    SB_TRY(file_draft_path(f->memory, f->path, &f->draft));
    return file_open(f->memory, f->draft, FILE_UPDATE, &f->opened);
}

static sb_status write_pieces(joint_file *f)
{
    if (f->context->rank != 0) {
        SB_TRY(join_draft(f));
    }
    return pieces_write_into(f->list, f->opened);
}

static sb_status finish_draft(const joint_file *f)
{
    if (f->context->rank == 0) {
        span header;
        SB_TRY(pieces_lay_out(f->memory, f->list, &header));
        SB_TRY(file_write(f->opened, 0, header.data, header.length));
    }
    return file_sync(f->opened);
}

static sb_status write_draft(joint_file f, share_writer *writer, void *subject)
{
    SCOPED_ARENA(scratch);
    f.memory = &scratch;
    SB_TRY_ALL(f.context, f.context->rank == 0 ? create_draft(&f) : SB_OK);
    SB_TRY(dist_share_bytes(&scratch, f.context, 0, &f.offsets));
    SB_TRY_ALL(f.context, write_pieces(&f));
    if (writer) {
        SB_TRY(writer(f.opened, subject));
    }
    return sb_context_agree(f.context, finish_draft(&f));
}

sb_status joint_file_write(sb_context *context, const piece_list *list, const char *path,
                           share_writer *writer, void *subject)
{
    SCOPED_ARENA(claim);
    bool is_first = context->rank == 0;
    joint_file f = {.context = context, .list = list, .path = path};
    SB_TRY_ALL(context, is_first ? file_claim_draft(&claim, path, &f.draft) : SB_OK);
    sb_status status = write_draft(f, writer, subject);
    return sb_context_agree(context, is_first ? file_settle(status, f.draft, path) : status);
}
