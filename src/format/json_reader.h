/* Reads many values of a JSON document with one check at the end. Each function notes a value that
 * is missing or out of range, and gives a harmless one. */
#ifndef SB_FORMAT_JSON_READER_H
#define SB_FORMAT_JSON_READER_H

#include "base/numbers.h"
#include "format/json.h"

/* No count in a checkpoint is larger, so a few can be added without overflow. */
#define MAX_STORED_COUNT (INT64_C(1) << 56)

/* It starts as zero. */
typedef struct json_reader {
    const char *bad_key; /* the first that was refused, or NULL */
} json_reader;

/* Notes the key unless the condition holds, and returns the condition. */
bool reader_require(json_reader *r, bool holds, const char *key);

/* `key` names the value in the error. */
int64_t reader_integer(json_reader *r, const json_t *value, const char *key, int64_t least,
                       int64_t most);

/* These three read a key of an object. A count starts at 0, and a range is not empty. */
int64_t reader_count(json_reader *r, const json_t *object, const char *key, int64_t most);
range reader_range(json_reader *r, const json_t *object, const char *key, int64_t most);
uint64_t reader_hash(json_reader *r, const json_t *object, const char *key);

/* Refuses the first bad key. */
sb_status reader_check(const json_reader *r);

#endif
