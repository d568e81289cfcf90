/* A libFuzzer target: any bytes as a job, with what follows a NUL as a setting. A job that opens
 * must read back the same once it has been written. */
#include "base/numbers.h"
#include "job/emit.h"
#include "job/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sb_status check_round_trip(arena *memory, const sb_job *job)
{
    span text;
    const sb_job *again = NULL;
    SB_TRY(job_emit(memory, job_to_json(job), &text));
    SB_TRY(job_parse(memory, "written", text, NULL, &again));
    json_t *both = json_pack("[o, o]", job_to_json(job), job_to_json(again));
    SB_TRY(json_own(memory, both));
    return json_equal(json_array_get(both, 0), json_array_get(both, 1))
               ? SB_OK
               : REFUSE("it changed: %s", text.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(memory);
    char *bytes = NULL;
    const sb_job *job = NULL;
    if (RESERVE(&memory, bytes, (int64_t)size + 2)) {
        abort();
    }
    span text = span_of(memcpy(bytes, data, size));
    const char *setting = bytes + text.length + 1;
    sb_job_options options = {sizeof options, &setting, .setting_count = *setting != '\0'};
    sb_status refusal = job_parse(&memory, "job", text, &options, &job);
    sb_status fault = refusal ? SB_OK : check_round_trip(&memory, job);
    if (fault || (refusal && sb_status_code(refusal) != SB_ERROR_INPUT)) {
        fprintf(stderr, "%s\n", sb_status_message(fault ? fault : refusal));
        abort();
    }
    sb_status_free(refusal);
    return 0;
}
