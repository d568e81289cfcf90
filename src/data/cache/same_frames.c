/* Compares the ranks' frames by their digests. */
#include "data/cache/same_frames.h"

#include "source/frame/layout.h"

static sb_status add_digests(name_list paths, json_t **digests)
{
    for (int64_t i = 0; i < paths.count; i++) {
        SCOPED_ARENA(scratch);
        file *f = NULL;
        frame_header header;
        frame_footer footer;
        if (path_is_frame(paths.items[i])) {
            SB_TRY(file_open(&scratch, paths.items[i], FILE_READ, &f));
            SB_TRY(frame_read_header(f, &header));
            SB_TRY(frame_read_footer(f, &footer));
            *digests = json_put(*digests, paths.items[i],
                                json_pack("{s:I, s:o}", "rows", (json_int_t)footer.row_count,
                                          "digest", json_of_hash(header.digest)));
        }
    }
    return SB_OK;
}

sb_status frames_require_same(sb_context *context, const record_schema *r, name_list paths)
{
    json_t *digests = json_object();
    sb_status status = add_digests(paths, &digests);
    for (int64_t i = 1; !status && i < r->layout_count; i++) {
        status = add_digests(r->layouts[i].files, &digests);
    }
    status = sb_context_agree(context, status);
    if (status) {
        json_decref(digests);
        return status;
    }
    status = comm_require_same(context, "frames", digests);
    return sb_status_code(status) != SB_ERROR_INPUT
               ? status
               : status_first(REFUSE("%s; give every rank the whole table, with the same rows in "
                                     "the same order, and seed whatever draws or shuffles them",
                                     sb_status_message(status)),
                              status);
}
