/* Rank 0 creates the draft, and writes the header last. */
#include "store/joint_file.h"

static sb_status open_draft(arena *memory, const piece_list *list, const char *draft,
                            file_mode mode, file **opened)
{
    span header;
    SB_TRY(pieces_lay_out(memory, list, &header));
    return file_open(memory, draft, mode, opened);
}

static sb_status write_header(arena *memory, const piece_list *list, const file *to)
{
    span header;
    SB_TRY(pieces_lay_out(memory, list, &header));
    return file_write(to, 0, header.data, header.length);
}

static sb_status write_draft(sb_context *context, const piece_list *list, const char *draft,
                             share_writer *writer, void *subject)
{
    SCOPED_ARENA(scratch);
    bool is_first = context->rank == 0;
    file *to = NULL;
    SB_TRY_ALL(context, is_first ? open_draft(&scratch, list, draft, FILE_CREATE, &to) : SB_OK);
    SB_TRY_ALL(context, is_first ? SB_OK : open_draft(&scratch, list, draft, FILE_UPDATE, &to));
    SB_TRY_ALL(context, pieces_write_into(list, to));
    SB_TRY(writer ? writer(list, to, subject) : SB_OK);
    sb_status status = is_first ? write_header(&scratch, list, to) : SB_OK;
    return sb_context_agree(context, status ? status : file_sync(to));
}

sb_status joint_file_write(sb_context *context, const piece_list *list, const char *path,
                           share_writer *writer, void *subject)
{
    SCOPED_ARENA(scratch);
    const char *draft = NULL;
    SB_TRY_ALL(context, file_draft_path(&scratch, path, &draft));
    SB_TRY_ALL(context, context->rank == 0 ? file_claim_draft(&scratch, path, &draft) : SB_OK);
    sb_status status = write_draft(context, list, draft, writer, subject);
    return sb_context_agree(context,
                            context->rank == 0 ? file_settle(status, draft, path) : status);
}
