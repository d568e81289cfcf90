/* The tensors of an export or a delta, and their way from a checkpoint's shards into its file. */
#ifndef SB_STORE_EXPORT_EXPORT_TENSORS_H
#define SB_STORE_EXPORT_EXPORT_TENSORS_H

#include <shardbag/model.h>

#include "store/checkpoint/checkpoint.h"
#include "store/joint_file.h"

/* One of the checkpoint's tensors. */
typedef struct source_tensor {
    const tensor *stored;
    const size_list *rows; /* those that are exported, or NULL for all */
    int64_t place;         /* among the file's tensors. With int8 its scales come next. */
} source_tensor;

typedef struct export_tensors {
    sb_context *context;
    const checkpoint *from;
    slice_list list;
    source_tensor *sources;
    int64_t source_count;
    json_t *whole_rows; /* of each tensor of the whole export, by name */
    bool is_delta;
    uint64_t whole_checksum; /* once a delta is written: that of the whole export's rows */
} export_tensors;

/* Local. `all` has its context and checkpoint, and is otherwise zero. `changed` has the rows to
 * export of each table, or is NULL for all. */
sb_status export_tensors_list(arena *memory, sb_export_dtype dtype, const size_list *changed,
                              export_tensors *all);

/* Collective. Ranks take chunks of rows in turn, and each writes its own. */
sb_status export_tensors_write(export_tensors *all, joint_file *to);

#endif
