/* Says where two JSON documents differ. */
#ifndef SB_FORMAT_DIFFERENCE_H
#define SB_FORMAT_DIFFERENCE_H

#include "format/json.h"

/* A document, and what a message calls its owner, such as "rank 0". */
typedef struct held_json {
    json_t *value;
    const char *holder;
} held_json;

/* Refuses the first difference, as in: tables: "item": dim: rank 0 has 16, and rank 2 has 32. */
sb_status json_require_equal(held_json a, held_json b);

#endif
