/* The tensors of an export or a delta, and their way from a checkpoint's shards into its file. */
#ifndef SB_STORE_EXPORT_TENSORS_H
#define SB_STORE_EXPORT_TENSORS_H

#include <shardbag/model.h>

#include "store/checkpoint.h"

/* One of the checkpoint's tensors. */
typedef struct cargo {
    const tensor *stored;
    const size_list *rows; /* those that go, or NULL for all */
    int64_t place;         /* among the file's tensors. With int8 its scales come next. */
} cargo;

typedef struct shipment {
    sb_context *context;
    const checkpoint *from;
    piece_list list;
    cargo *items;
    int64_t count;
    json_t *whole_rows;      /* of each tensor of the whole export, by name */
    uint64_t whole_checksum; /* of its rows; these two are this rank's share */
    uint64_t own_checksum;   /* of the rows that were written */
} shipment;

/* Local. The first two members are set. `changed` has the rows that go of each table, or is NULL.
 */
sb_status shipment_list(arena *memory, sb_export_dtype dtype, const size_list *changed,
                        shipment *s);

/* Local. Ranks take chunks of rows in turn, and each writes its own. */
sb_status shipment_write(shipment *s, const file *to);

#endif
