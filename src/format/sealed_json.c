/* Adds and verifies the seal: the line with the checksum, and the closing brace after it. */
#include "format/sealed_json.h"

#include <stdio.h>

#include "base/dictionary.h"
#include "base/numbers.h"

#define CLOSING "\n}\n"

static short_text seal_of(span body)
{
    short_text seal;
    snprintf(seal.text, sizeof seal.text, "  \"" SEAL_KEY "\": \"%016" PRIx64 "\"" CLOSING,
             hash_span(body));
    return seal;
}

sb_status sealed_json_print(arena *memory, const json_t *object, span *text)
{
    SCOPED_ARENA(scratch);
    span plain;
    char *sealed = NULL;
    SB_TRY(json_print(&scratch, object, JSON_INDENT(2), &plain));
    int64_t kept = plain.length - (int64_t)strlen(CLOSING);
    SB_TRY(RESERVE(memory, sealed, plain.length + (int64_t)sizeof(short_text)));
    memcpy(sealed, plain.data, (size_t)kept);
    char *seal = stpcpy(sealed + kept, ",\n");
    char *end = stpcpy(seal, seal_of((span){sealed, seal - sealed}).text);
    *text = (span){sealed, end - sealed};
    return SB_OK;
}

sb_status sealed_json_parse(arena *memory, span text, json_t **object)
{
    int64_t seal_length = (int64_t)strlen(seal_of(span_of("")).text);
    span body = {text.data, max64(text.length - seal_length, 0)};
    span seal = {text.data + body.length, text.length - body.length};
    if (!span_equals(seal, span_of(seal_of(body).text))) {
        return REFUSE("does not match its checksum");
    }
    return json_parse(memory, text, object);
}
