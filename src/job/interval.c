/* Reads and writes intervals, and times such as 90s, 10m, 1.5h, 2d and 1:30:00. */
#include "job/interval.h"

#include <shardbag/job.h>

#include "base/handle.h"
#include "base/numbers.h"

static const double LEAST_SECONDS = 1e-9;
static const double MOST_SECONDS = 1e9;

static bool read_with_unit(span text, double *seconds)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    for (int i = 0; i < COUNT_OF(units); i++) {
        span unit = span_of(units[i].name);
        int64_t length = text.length - unit.length;
        if (length > 0 && span_equals_folded((span){text.data + length, unit.length}, unit) &&
            span_to_double(span_trim((span){text.data, length}), '.', seconds)) {
            *seconds *= units[i].seconds;
            return true;
        }
    }
    return false;
}

/* Reads H:MM:SS. Two numbers are refused: they could be hours and minutes, or as in Slurm, minutes
 * and seconds. */
static bool read_clock(const char *text, double *seconds)
{
    *seconds = 0;
    for (int i = 0; i < 3; i++) {
        int64_t count = 0;
        span digits = {text, (int64_t)strspn(text, "0123456789")};
        if (!span_to_int64(digits, &count) || (i > 0 && count > 59) ||
            text[digits.length] != (i < 2 ? ':' : '\0')) {
            return false;
        }
        *seconds = *seconds * 60 + (double)count;
        text += digits.length + 1;
    }
    return true;
}

sb_status sb_duration_parse(const char *text, double *seconds)
{
    SB_TRY(require_given(text, "time"));
    bool is_time = read_with_unit(span_of(text), seconds) || read_clock(text, seconds);
    if (is_time && *seconds >= LEAST_SECONDS && *seconds <= MOST_SECONDS) {
        return SB_OK;
    }
    return REFUSE(QUOTED " is not a time such as 90s, 10m, 1.5h or 1:30:00", QUOTE(span_of(text)));
}

static sb_status read_interval(arena *memory, const field *spec, const tree_node *value,
                               void *target)
{
    interval *read = target;
    const char *text = NULL;
    double number = 0;
    *read = (interval){0};
    SB_TRY(TEXT.read(memory, spec, value, &text));
    read->is_epoch = span_equals_folded(span_of(text), span_of("epoch"));
    if (read->is_epoch) {
        return SB_OK;
    }
    return span_to_double(span_of(text), '.', &number)
               ? INTEGER.read(memory, spec, value, &read->steps)
               : status_at(sb_duration_parse(text, &read->seconds),
                           "%s: %s needs steps, a time or \"epoch\"", value->place, spec->key);
}

static json_t *write_interval(const field *spec, const void *source)
{
    const interval *written = source;
    if (written->is_epoch) {
        return json_string("epoch");
    }
    return written->seconds > 0 ? json_sprintf("%ss", text_of_real(written->seconds).text)
                                : INTEGER.write(spec, &written->steps);
}

const field_type INTERVAL = {read_interval, .write = write_interval};
