/* One safetensors file that all ranks write into, by whole rows. */
#ifndef SB_STORE_JOINT_FILE_H
#define SB_STORE_JOINT_FILE_H

#include "format/tensor_slices.h"
#include "store/page_writer.h"

typedef struct joint_file {
    sb_context *context;
    const slice_list *list;
    page_writer pages;
    uint64_t checksum; /* of the rows that this rank has written */
} joint_file;

/* Collective. Lays the tensors out in rank 0's draft, and writes the list's slices. On other ranks
 * `out` is zero. The file has rank 0's tensors and metadata; another rank's list may stop short of
 * the last tensors. Until the file is finished, a value of the metadata may change, but not its
 * length. */
sb_status joint_file_start(arena *memory, sb_context *context, const slice_list *list,
                           const draft *out, joint_file *f);

/* Local. For the rows that no slice holds. A caller with many such writes flushes `pages` now and
 * then. */
sb_status joint_file_write_rows(joint_file *f, const tensor *t, range rows, const void *data);

/* Collective. Takes over `local`, the status of this rank's writes, and agrees on it. Sets the
 * checksum, if the metadata has an entry for one, and writes the header. Rank 0 can then publish
 * the draft. */
sb_status joint_file_finish(joint_file *f, sb_status local);

/* Collective. Opens a draft, fills it with the list's slices, and publishes it. */
sb_status joint_file_write(sb_context *context, const slice_list *list, const char *path);

#endif
