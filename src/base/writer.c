/* Runs a writer on a FILE in memory, and collects its text. */
#include "base/writer.h"

#include <locale.h>
#include <stdlib.h>

sb_status write_to_text(arena *memory, text_writer *writer, const void *subject, span *text)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&bytes, &length);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    bool is_whole = to && writer(to, subject) && !ferror(to);
    uselocale(callers);
    freelocale(plain);
    is_whole &= to && fclose(to) == 0;
    *text = (span){bytes, (int64_t)length};
    SB_TRY(arena_defer(memory, free, bytes));
    return is_whole ? SB_OK : status_new(SB_ERROR_MEMORY, "cannot allocate a text");
}
