/* A sample as it is kept between parsing and training:
 *
 *   the label, one byte; the dense values, as floats; then for each input, its ids and an end mark
 *
 * An id is stored plus one, seven bits to a byte from the lowest, with the top bit set on all bytes
 * but the last. The end mark is a zero byte. */
#ifndef SB_DATA_RECORD_H
#define SB_DATA_RECORD_H

#include <stdint.h>

enum { MAX_ID_BYTES = 6, END_OF_BAG = -1 };

/* Writes an id, or END_OF_BAG. Returns the bytes written. */
static inline int record_put_id(uint8_t *to, int64_t id)
{
    uint64_t rest = (uint64_t)(id + 1);
    int count = 0;
    for (; rest >= 0x80; rest >>= 7) {
        to[count++] = (uint8_t)(rest | 0x80);
    }
    to[count] = (uint8_t)rest;
    return count + 1;
}

/* Reads an id, or END_OF_BAG, and moves past it. */
static inline int64_t record_take_id(const uint8_t **from)
{
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = *(*from)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return (int64_t)value - 1;
        }
    }
}

#endif
