/* Tells the numbers that are keys from the values that are hashed. */
#include "data/ids.h"

uint64_t key_of_value(span value)
{
    bool is_negative = value.length > 0 && value.data[0] == '-';
    span digits = {value.data + is_negative,
                   value.length - is_negative - (value_ends_as_real(value) ? 2 : 0)};
    bool is_number =
        digits.length > 0 && (digits.data[0] != '0' || (digits.length == 1 && !is_negative));
    uint64_t size = 0;
    for (int64_t i = 0; is_number && i < digits.length; i++) {
        unsigned digit = (unsigned)(digits.data[i] - '0');
        is_number = digit <= 9 && !__builtin_mul_overflow(size, 10, &size) &&
                    !__builtin_add_overflow(size, digit, &size);
    }
    if (!is_number || (is_negative && size > UINT64_C(1) << 63)) {
        return hash_span(value);
    }
    return is_negative ? 0 - size : size;
}
