/* A job's tree, from and to JSON. */
#ifndef SB_JOB_DOCUMENT_JSON_H
#define SB_JOB_DOCUMENT_JSON_H

#include "format/json.h"
#include "job/document.h"

/* A node's place is the way to it from `source`, as in job["tables"][2]. A single value in a map
 * has the map's place, since a message about it names its key. */
sb_status document_parse_json(arena *memory, const char *source, span text, tree_node *root);

/* The caller owns the reference. A text without quotes becomes a number, true or false if JSON
 * reads it as one. */
json_t *document_to_json(const tree_node *node);

#endif
