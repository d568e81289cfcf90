/* Reads JSON values within bounds. One that is refused reads as the least that is allowed. */
#include "format/json_reader.h"

bool reader_require(json_reader *r, bool holds, const char *key)
{
    if (!holds && !r->bad_key) {
        r->bad_key = key;
    }
    return holds;
}

int64_t reader_integer(json_reader *r, const json_t *value, const char *key, int64_t least,
                       int64_t most)
{
    int64_t number = json_integer_value(value);
    bool is_allowed = json_is_integer(value) && number >= least && number <= most;
    return reader_require(r, is_allowed, key) ? number : least;
}

int64_t reader_count(json_reader *r, const json_t *object, const char *key, int64_t most)
{
    return reader_integer(r, json_object_get(object, key), key, 0, most);
}

range reader_range(json_reader *r, const json_t *object, const char *key, int64_t most)
{
    const json_t *pair = json_object_get(object, key);
    int64_t begin = reader_integer(r, json_array_get(pair, 0), key, 0, most - 1);
    return (range){begin, reader_integer(r, json_array_get(pair, 1), key, begin + 1, most)};
}

uint64_t reader_hash(json_reader *r, const json_t *object, const char *key)
{
    uint64_t hash = 0;
    reader_require(r, json_to_hash(json_object_get(object, key), &hash), key);
    return hash;
}

sb_status reader_check(const json_reader *r)
{
    return r->bad_key ? REFUSE("\"%s\" is missing or out of range", r->bad_key) : SB_OK;
}
