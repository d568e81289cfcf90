/* Quotes text by the YAML emitter, so that nothing in it can end a comment or move a cursor. */
#include "starter/quoting.h"

#include "base/numbers.h"
#include "base/writer.h"
#include "job/emit.h"

enum { MAX_QUOTED_BYTES = 100 };

static bool write_quoted(FILE *to, const void *text)
{
    return yaml_write_value(to, json_of_message(text));
}

sb_status quote_text(arena *memory, span text, const char **quoted)
{
    char start[MAX_QUOTED_BYTES + 1];
    int64_t length = min64(text.length, MAX_QUOTED_BYTES);
    while (length > 0 && length < text.length && continues_character(text.data[length])) {
        length--;
    }
    snprintf(start, sizeof start, "%.*s", (int)length, text.data);
    span written = {0};
    SB_TRY(write_to_text(memory, write_quoted, start, &written));
    *quoted = written.data;
    return SB_OK;
}
