/* Writes CSV cells, quoted as in RFC 4180. */
#include "source/csv.h"

#include <string.h>

bool csv_is_formula(span cell)
{
    double number = 0;
    return cell.length > 0 && strchr("=+-@\r", cell.data[0]) && !span_to_double(cell, '.', &number);
}

/* Semicolons and tabs are quoted too, since some spreadsheets split at them. */
void csv_write_cell(FILE *to, span cell, const char *guard)
{
    bool needs_quotes = false;
    for (int64_t i = 0; i < cell.length; i++) {
        needs_quotes |= strchr(",;\t\"\r\n", cell.data[i]) != NULL;
    }
    fputs(needs_quotes ? "\"" : "", to);
    fputs(guard, to);
    for (int64_t i = 0; i < cell.length; i++) {
        if (cell.data[i] == '"') {
            fputc('"', to);
        }
        fputc(cell.data[i], to);
    }
    fputs(needs_quotes ? "\"" : "", to);
}
