/* Recognises the spellings of whole numbers, so that equal numbers give equal ids and keys. */
#include "data/encode/ids.h"

enum { THOUSANDS_ZEROS = 3 };

static bool take_byte(span *text, char byte)
{
    bool is_next = text->length > 0 && text->data[0] == byte;
    *text = (span){text->data + is_next, text->length - is_next};
    return is_next;
}

static span take_digits(span *text)
{
    span digits = {text->data, 0};
    while (digits.length < text->length && digits.data[digits.length] >= '0' &&
           digits.data[digits.length] <= '9') {
        digits.length++;
    }
    *text = (span){text->data + digits.length, text->length - digits.length};
    return digits;
}

static bool is_plain_whole_number(span text)
{
    bool is_negative = take_byte(&text, '-');
    span digits = take_digits(&text);
    return text.length == 0 && digits.length > 0 &&
           (digits.data[0] != '0' || (digits.length == 1 && !is_negative));
}

static span without_zero_fraction(span value)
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

/* Reads the exponents that Java writes, as in 1.5E7, and those of C, as in 1.5e+07 and 1E+07. */
static bool read_exponent(span text, bool follows_fraction, int64_t *exponent)
{
    bool is_capital = take_byte(&text, 'E');
    bool is_signed = (is_capital || take_byte(&text, 'e')) && take_byte(&text, '+');
    span digits = take_digits(&text);
    bool is_usual =
        is_signed ? digits.length == 2 : is_capital && follows_fraction && digits.length <= 2;
    return is_usual && text.length == 0 && span_to_int64(digits, exponent);
}

static span without_exponent(span value, id_digits *room)
{
    span rest = value;
    bool is_negative = take_byte(&rest, '-');
    span first = take_digits(&rest);
    span fraction = take_byte(&rest, '.') ? take_digits(&rest) : (span){rest.data, 0};
    int64_t exponent = 0;
    if (first.length != 1 || first.data[0] == '0' ||
        !read_exponent(rest, fraction.length > 0, &exponent) || exponent >= DBL_DIG) {
        return value;
    }
    while (fraction.length > 0 && fraction.data[fraction.length - 1] == '0') {
        fraction.length--;
    }
    if (fraction.length > exponent) {
        return value;
    }
    memset(room->text, '0', sizeof room->text);
    memcpy(room->text, value.data, (size_t)is_negative + 1);
    memcpy(room->text + is_negative + 1, fraction.data, (size_t)fraction.length);
    return (span){room->text, is_negative + 1 + exponent};
}

span id_real_as_whole(span value, id_digits *room)
{
    span whole = without_zero_fraction(value);
    return whole.length < value.length ? whole : without_exponent(value, room);
}

uint64_t key_of_value(span value)
{
    bool ends_as_real = value.length > 2 && memcmp(value.data + value.length - 2, ".0", 2) == 0;
    span digits = {value.data, value.length - (ends_as_real ? 2 : 0)};
    bool is_number = is_plain_whole_number(digits);
    bool is_negative = take_byte(&digits, '-');
    uint64_t size = 0;
    for (int64_t i = 0; is_number && i < digits.length; i++) {
        is_number = !__builtin_mul_overflow(size, 10, &size) &&
                    !__builtin_add_overflow(size, digits.data[i] - '0', &size);
    }
    if (!is_number || (is_negative && size > UINT64_C(1) << 63)) {
        return hash_span(value);
    }
    return is_negative ? 0 - size : size;
}
