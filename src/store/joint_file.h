/* One safetensors file that all ranks write into. */
#ifndef SB_STORE_JOINT_FILE_H
#define SB_STORE_JOINT_FILE_H

#include "dist/agreement.h"
#include "store/pieces.h"

/* Collective. Writes this rank's share of the tensors, which have their offsets, and agrees on the
 * status. It may change a value of the metadata, but not its length. */
typedef sb_status share_writer(const file *to, void *subject);

/* Collective. Writes the list's pieces into rank 0's draft, and then calls the writer unless it is
 * NULL. The file has rank 0's tensors and metadata; another rank's list may stop short of the last
 * tensors. Rank 0 can then publish the draft. */
sb_status joint_file_fill(sb_context *context, const piece_list *list, const draft *out,
                          share_writer *writer, void *subject);

/* Collective. Opens a draft, fills it with the list's pieces, and publishes it. */
sb_status joint_file_write(sb_context *context, const piece_list *list, const char *path);

#endif
