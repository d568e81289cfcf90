/* Escapes text, formats numbers, and writes the shared elements. */
#include "run/html/markup.h"

#include <math.h>

#include "base/numbers.h"

static const short_text DASH = {"&ndash;"};

static void write_byte(FILE *to, unsigned char byte)
{
    if (strchr("&<>\"'", byte)) {
        fprintf(to, "&#%d;", byte);
    } else if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == '\177') {
        fputs("&#xfffd;", to);
    } else {
        fputc(byte, to);
    }
}

void html_text(FILE *to, const char *text, int64_t most_bytes)
{
    for (int64_t i = 0; text && text[i]; i++) {
        if (i >= most_bytes && !continues_character(text[i])) {
            fputs("&hellip;", to);
            return;
        }
        write_byte(to, (unsigned char)text[i]);
    }
}

void html_name(FILE *to, const char *name)
{
    fputs("<bdi>", to);
    html_text(to, name, MAX_NAME_BYTES);
    fputs("</bdi>", to);
}

const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

short_text text_of_count(double count)
{
    if (!(count >= 0 && count < 0x1p63)) {
        return DASH;
    }
    short_text digits;
    short_text grouped = {""};
    int length = snprintf(digits.text, sizeof digits.text, "%.0f", count);
    for (int i = 0, end = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            grouped.text[end++] = ',';
        }
        grouped.text[end++] = digits.text[i];
    }
    return grouped;
}

short_text text_of_metric(double value)
{
    short_text printed;
    bool is_moderate = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e7);
    int decimals = fabs(value) < 1e3 ? 4 : 1;
    snprintf(printed.text, sizeof printed.text, is_moderate ? "%.*f" : "%.*e",
             is_moderate ? decimals : 3, value);
    return isnan(value) ? DASH : printed;
}

void html_begin_section(FILE *to, const char *title)
{
    fprintf(to, "<section>\n<h2>%s</h2>\n", title);
}

void html_end_section(FILE *to)
{
    fputs("</section>\n", to);
}

void html_fact(FILE *to, const char *name, const char *value)
{
    fprintf(to, "<div><dt>%s</dt><dd>%s</dd></div>\n", name, value);
}

void html_bar_part(FILE *to, int colour, double share)
{
    if (share > 0) {
        fprintf(to, "<i class=\"c%d\" style=\"width:%.2f%%\"></i>", colour, 100 * fmin(share, 1));
    }
}

void html_legend_entry(FILE *to, int colour, const char *name)
{
    fprintf(to, "<span><i class=\"c%d\"></i>", colour);
    html_name(to, name);
    fputs("</span>", to);
}
