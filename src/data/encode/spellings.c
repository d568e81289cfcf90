/* Appends and reads spellings, as length-prefixed strings. */
#include "data/encode/spellings.h"

#include <string.h>

sb_status spellings_add(spellings *s, uint64_t code, span value)
{
    if (s->recent && s->recent[code % RECENT_CODES] == code) {
        return SB_OK;
    }
    uint32_t length = (uint32_t)value.length;
    if (!s->recent || s->length + (int64_t)sizeof length + length > s->room) {
        s->room = 2 * (s->length + (int64_t)sizeof length + length);
        SB_TRY(RESERVE(s->memory, s->recent, RECENT_CODES));
        SB_TRY(RESERVE(s->memory, s->bytes, s->room));
    }
    s->recent[code % RECENT_CODES] = code;
    memcpy(s->bytes + s->length, &length, sizeof length);
    memcpy(s->bytes + s->length + sizeof length, value.data, length);
    s->length += (int64_t)sizeof length + value.length;
    return SB_OK;
}

bool spellings_take(span *bytes, span *value)
{
    uint32_t length = 0;
    if (bytes->length < (int64_t)sizeof length) {
        return false;
    }
    memcpy(&length, bytes->data, sizeof length);
    *value = (span){bytes->data + sizeof length, length};
    int64_t taken = (int64_t)sizeof length + length;
    if (taken > bytes->length) {
        return false;
    }
    *bytes = (span){bytes->data + taken, bytes->length - taken};
    return true;
}
