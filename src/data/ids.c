/* The spellings of whole numbers, as ids and as keys. */
#include "data/ids.h"

enum { THOUSANDS_ZEROS = 3 };

static bool is_plain_whole_number(span text)
{
    bool is_negative = text.length > 0 && text.data[0] == '-';
    span digits = {text.data + is_negative, text.length - is_negative};
    bool is_plain =
        digits.length > 0 && (digits.data[0] != '0' || (digits.length == 1 && !is_negative));
    for (int64_t i = 0; is_plain && i < digits.length; i++) {
        is_plain = digits.data[i] >= '0' && digits.data[i] <= '9';
    }
    return is_plain;
}

span id_without_zero_fraction(span value)
{
    int64_t mark = value.length - 1;
    while (mark > 0 && value.data[mark] == '0') {
        mark--;
    }
    int64_t zeros = value.length - 1 - mark;
    span whole = {value.data, mark};
    bool has_fraction = value.data[mark] == '.' ||
                        (value.data[mark] == ',' && zeros > 0 && zeros != THOUSANDS_ZEROS);
    return has_fraction && is_plain_whole_number(whole) ? whole : value;
}

uint64_t key_of_value(span value)
{
    bool ends_as_real = value.length > 2 && memcmp(value.data + value.length - 2, ".0", 2) == 0;
    bool is_negative = value.length > 0 && value.data[0] == '-';
    span digits = {value.data + is_negative, value.length - is_negative - (ends_as_real ? 2 : 0)};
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
