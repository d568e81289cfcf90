/* Stores a lineage, the list of files that a model was trained on, in a checkpoint's manifest or an
 * export's metadata. */
#ifndef SB_STORE_LINEAGE_JSON_H
#define SB_STORE_LINEAGE_JSON_H

#include "data/load/lineage.h"
#include "format/json_reader.h"

/* The caller owns both references. An export's is brief, since every delta repeats it, and has
 * nothing that depends on how the files were saved. */
json_t *lineage_to_checkpoint_json(const lineage *l);
json_t *lineage_to_export_json(const lineage *l);

sb_status lineage_read(arena *memory, json_reader *r, const json_t *from, const lineage **read);

/* The same for the text in an export's metadata. Without one, `*read` stays as it is. */
sb_status lineage_parse(arena *memory, const char *text, const lineage **read);

#endif
