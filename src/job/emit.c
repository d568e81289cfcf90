/* Writes JSON values as YAML, through libyaml's emitter. Every string is quoted, so that a name
 * like null or 1e3 stays text. */
#include "job/emit.h"

#include <yaml.h>

#include "base/numbers.h"
#include "base/writer.h"
#include "job/job.h"

/* Each emit function returns false if libyaml runs out of memory. */
static bool emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text,
                                        (int)strlen(text), true, true, style) &&
           yaml_emitter_emit(emitter, &event);
}

typedef enum line_use { ONE_LINE, MANY_LINES } line_use;

static bool emit_value(yaml_emitter_t *emitter, json_t *value, line_use lines);

/* A map or list that holds maps gets a line for each child. Any other stays on one line. */
static bool takes_lines(json_t *value)
{
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (value, key, child) {
        if (json_is_object(child)) {
            return true;
        }
    }
    return json_is_object(json_array_get(value, 0));
}

static bool emit_map(yaml_emitter_t *emitter, json_t *map, line_use lines)
{
    yaml_event_t event;
    yaml_mapping_style_t style = lines == MANY_LINES && takes_lines(map) ? YAML_BLOCK_MAPPING_STYLE
                                                                         : YAML_FLOW_MAPPING_STYLE;
    bool succeeded = yaml_mapping_start_event_initialize(&event, NULL, NULL, true, style) &&
                     yaml_emitter_emit(emitter, &event);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (map, key, value) {
        succeeded = succeeded && emit_scalar(emitter, key, YAML_PLAIN_SCALAR_STYLE) &&
                    emit_value(emitter, value, lines);
    }
    return succeeded && yaml_mapping_end_event_initialize(&event) &&
           yaml_emitter_emit(emitter, &event);
}

static bool emit_list(yaml_emitter_t *emitter, json_t *list, line_use lines)
{
    yaml_event_t event;
    yaml_sequence_style_t style = lines == MANY_LINES && takes_lines(list)
                                      ? YAML_BLOCK_SEQUENCE_STYLE
                                      : YAML_FLOW_SEQUENCE_STYLE;
    bool succeeded = yaml_sequence_start_event_initialize(&event, NULL, NULL, true, style) &&
                     yaml_emitter_emit(emitter, &event);
    for (size_t i = 0; succeeded && i < json_array_size(list); i++) {
        succeeded = emit_value(emitter, json_array_get(list, i), lines);
    }
    return succeeded && yaml_sequence_end_event_initialize(&event) &&
           yaml_emitter_emit(emitter, &event);
}

static bool emit_value(yaml_emitter_t *emitter, json_t *value, line_use lines)
{
    short_text number;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        return emit_map(emitter, value, lines);
    case JSON_ARRAY:
        return emit_list(emitter, value, lines);
    case JSON_STRING:
        return emit_scalar(emitter, json_string_value(value), YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    case JSON_INTEGER:
        snprintf(number.text, sizeof number.text, "%lld", json_integer_value(value));
        return emit_scalar(emitter, number.text, YAML_PLAIN_SCALAR_STYLE);
    case JSON_REAL:
        number = text_of_real(json_real_value(value));
        return emit_scalar(emitter, number.text, YAML_PLAIN_SCALAR_STYLE);
    default:
        return emit_scalar(emitter, json_is_true(value) ? "true" : "false",
                           YAML_PLAIN_SCALAR_STYLE);
    }
}

typedef struct emitted {
    json_t *value;
    line_use lines;
} emitted;

static bool emit_document(FILE *to, const void *subject)
{
    const emitted *root = subject;
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter)) {
        return false;
    }
    yaml_emitter_set_output_file(&emitter, to);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    bool succeeded =
        yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
        yaml_emitter_emit(&emitter, &event) &&
        yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true) &&
        yaml_emitter_emit(&emitter, &event) && emit_value(&emitter, root->value, root->lines) &&
        yaml_document_end_event_initialize(&event, true) && yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
    return succeeded;
}

bool yaml_write_value(FILE *to, json_t *value)
{
    SCOPED_ARENA(scratch);
    span text = {0};
    return !status_failed(json_own(&scratch, value)) &&
           !status_failed(
               write_to_text(&scratch, emit_document, &(emitted){value, ONE_LINE}, &text)) &&
           fwrite(text.data, strcspn(text.data, "\n"), 1, to) == 1;
}

sb_status job_emit(arena *memory, json_t *fields, span *text)
{
    SCOPED_ARENA(scratch);
    SB_TRY(json_own(&scratch, fields));
    SB_TRY(write_to_text(memory, emit_document, &(emitted){fields, MANY_LINES}, text));
    const sb_job *read_back = NULL;
    return job_parse(&scratch, "the job to write", *text, NULL, &read_back);
}
