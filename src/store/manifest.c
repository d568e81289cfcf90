/* The last key is a checksum of all the bytes before it. Every format version keeps it so, which
 * tells a later version from a changed digit. */
#include "store/manifest.h"

#include <stdio.h>

#include "core/dictionary.h"
#include "job/tables.h"

#define MANIFEST_FILE "manifest.json"
#define SEAL "  \"checksum\": \"%016" PRIx64 "\"\n}\n"

enum { MAX_MANIFEST_BYTES = 1 << 30, MAX_COLUMNS = INT32_MAX };
static const int64_t MAX_COUNT = INT64_C(1) << 56;

const char *const SIDE_FILE_NAMES[] = {[SIDE_JOB] = "job.yaml",
                                       [SIDE_PLAN] = "plan.json",
                                       [SIDE_VOCABULARIES] = "vocabularies.safetensors"};

sb_status as_damage(sb_status read)
{
    if (sb_status_code(read) == SB_ERROR_INPUT) {
        read->code = SB_ERROR_DAMAGED;
    }
    return read;
}

static short_text seal_of(span text)
{
    short_text seal;
    snprintf(seal.text, sizeof seal.text, SEAL, hash_span(text));
    return seal;
}

static json_t *shard_to_json(const shard_file *f)
{
    json_t *pieces = json_array();
    for (const piece *p = f->pieces; p < f->pieces + f->piece_count; p++) {
        pieces = json_push(pieces,
                           json_pack("{s:I, s:s, s:[II], s:[II]}", "tensor", (json_int_t)p->tensor,
                                     "dtype", TENSOR_TYPE_NAMES[p->type], "rows",
                                     (json_int_t)p->rows.begin, (json_int_t)p->rows.end, "columns",
                                     (json_int_t)p->columns.begin, (json_int_t)p->columns.end));
    }
    return json_pack("{s:I, s:I, s:o, s:o}", "rank", (json_int_t)f->rank, "bytes",
                     (json_int_t)f->bytes, "checksum", json_of_hash(f->checksum), "pieces", pieces);
}

sb_status shard_file_to_text(arena *memory, const shard_file *f, span *text)
{
    json_t *entry = shard_to_json(f);
    SB_TRY(json_own(memory, entry));
    return json_print(memory, entry, JSON_COMPACT, text);
}

static json_t *manifest_to_json(const manifest *m)
{
    const bookmark *b = &m->bookmark;
    json_t *files = json_object();
    json_t *tensors = json_array();
    json_t *shards = json_array();
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        files = json_put(files, SIDE_FILE_NAMES[i], json_of_hash(m->side_checksums[i]));
    }
    for (const tensor *t = m->tensors; t < m->tensors + m->tensor_count; t++) {
        tensors = json_push(tensors, json_pack("{s:s, s:s, s:o}", "name", t->name, "dtype",
                                               TENSOR_TYPE_NAMES[t->type], "shape",
                                               tensor_shape_to_json(t)));
    }
    for (int64_t i = 0; i < m->shard_count; i++) {
        shards = json_push(shards, shard_to_json(&m->shards[i]));
    }
    return json_pack(
        "{s:i, s:I, s:I, s:I, s:{s:I, s:I}, s:{s:I, s:o}, s:{s:I, s:f}, s:o, s:I, s:o, s:I, s:o, "
        "s:o}",
        "format_version", FORMAT_VERSION, "step", (json_int_t)b->step, "origin",
        (json_int_t)b->origin, "samples", (json_int_t)b->samples, "next", "epoch",
        (json_int_t)b->next.epoch, "position", (json_int_t)b->next.position, "data", "rows",
        (json_int_t)b->data_rows, "digest", json_of_hash(b->data_digest), "unreported", "samples",
        (json_int_t)b->unreported_samples, "loss_sum", b->unreported_loss, "eval",
        json_put(eval_history_to_json(&b->evaluations), "digest", json_of_hash(b->eval_digest)),
        "ranks", (json_int_t)m->rank_count, "files", files, "weight_count",
        (json_int_t)m->weight_count, "tensors", tensors, "shards", shards);
}

sb_status manifest_write(const manifest *m, const char *folder)
{
    SCOPED_ARENA(scratch);
    json_t *document = manifest_to_json(m);
    const char *path = NULL;
    const char *body = NULL;
    span text;
    SB_TRY(json_own(&scratch, document));
    SB_TRY(json_print(&scratch, document, JSON_INDENT(2), &text));
    if (text.length > MAX_MANIFEST_BYTES - (int64_t)sizeof(short_text)) {
        return REFUSE("the plan has too many shards for a manifest of 1 GiB; shard fewer tables "
                      "over all ranks");
    }
    SB_TRY(arena_print(&scratch, &body, "%.*s,\n", (int)(text.length - (int64_t)strlen("\n}\n")),
                       text.data));
    short_text seal = seal_of(span_of(body));
    SB_TRY(path_join(&scratch, folder, MANIFEST_FILE, &path));
    return file_replace(path, (span[]){span_of(body), span_of(seal.text)}, 2);
}

/* Each reader notes a value that is missing or out of range, and gives a harmless one. */
typedef struct reader {
    arena *memory;
    const char *bad_key; /* the first, or NULL */
} reader;

static bool require(reader *r, bool holds, const char *key)
{
    r->bad_key = holds || r->bad_key ? r->bad_key : key;
    return holds;
}

static int64_t count_of(reader *r, const json_t *value, const char *key, int64_t least,
                        int64_t most)
{
    int64_t count = json_integer_value(value);
    return require(r, json_is_integer(value) && count >= least && count <= most, key) ? count
                                                                                      : least;
}

static int64_t count_at(reader *r, const json_t *object, const char *key, int64_t most)
{
    return count_of(r, json_object_get(object, key), key, 0, most);
}

static uint64_t hash_at(reader *r, const json_t *object, const char *key)
{
    uint64_t hash = 0;
    require(r, json_to_hash(json_object_get(object, key), &hash), key);
    return hash;
}

static tensor_type type_of(reader *r, const json_t *object)
{
    const char *name = json_string_value(json_object_get(object, "dtype"));
    int type = 0;
    while (TENSOR_TYPE_NAMES[type] && (!name || strcmp(name, TENSOR_TYPE_NAMES[type]) != 0)) {
        type++;
    }
    return require(r, TENSOR_TYPE_NAMES[type] != NULL, "dtype") ? (tensor_type)type : TENSOR_F32;
}

static range range_at(reader *r, const json_t *object, const char *key, int64_t most)
{
    const json_t *pair = json_object_get(object, key);
    int64_t begin = count_of(r, json_array_get(pair, 0), key, 0, most - 1);
    return (range){begin, count_of(r, json_array_get(pair, 1), key, begin + 1, most)};
}

static sb_status read_shard(reader *r, const json_t *entry, shard_file *f)
{
    const json_t *pieces = json_object_get(entry, "pieces");
    *f = (shard_file){count_at(r, entry, "rank", MAX_RANKS), count_at(r, entry, "bytes", MAX_COUNT),
                      hash_at(r, entry, "checksum"),
                      .piece_count = (int64_t)json_array_size(pieces)};
    SB_TRY(RESERVE(r->memory, f->pieces, f->piece_count));
    for (int64_t i = 0; i < f->piece_count; i++) {
        const json_t *described = json_array_get(pieces, (size_t)i);
        piece p = {count_at(r, described, "tensor", MAX_COUNT), type_of(r, described),
                   range_at(r, described, "rows", MAX_ROWS),
                   .columns = range_at(r, described, "columns", MAX_COLUMNS)};
        require(r, range_size(p.rows) <= f->bytes / range_size(p.columns), "pieces");
        f->pieces[i] = p;
    }
    return SB_OK;
}

sb_status shard_file_from_text(arena *memory, span text, shard_file *f)
{
    json_t *entry = NULL;
    SB_TRY(json_parse(memory, text, &entry));
    return read_shard(&(reader){.memory = memory}, entry, f);
}

static tensor read_tensor(reader *r, const json_t *entry)
{
    const json_t *shape = json_object_get(entry, "shape");
    const char *name = json_string_value(json_object_get(entry, "name"));
    int64_t rows = count_of(r, json_array_get(shape, 0), "shape", 1, MAX_ROWS);
    require(r, name != NULL, "name");
    bool is_vector = json_array_size(shape) == 1;
    int64_t columns = is_vector ? 1
                                : count_of(r, json_array_get(shape, 1), "shape", 1,
                                           min64(MAX_COLUMNS, MAX_COUNT / rows));
    return (tensor){name, type_of(r, entry), is_vector ? 1 : 2, rows, .columns = columns};
}

static void check_types(reader *r, const manifest *m, const shard_file *f)
{
    for (const piece *p = f->pieces; p < f->pieces + f->piece_count; p++) {
        tensor_type type = p->type == TENSOR_BF16 ? TENSOR_F32 : p->type;
        require(r, p->tensor < m->tensor_count && m->tensors[p->tensor].type == type, "dtype");
    }
}

static eval_history read_evaluations(reader *r, json_t *from)
{
    eval_history s = {0};
    require(r, eval_history_from_json(from, &s), "eval");
    return s;
}

static bookmark read_bookmark(reader *r, const json_t *root)
{
    const json_t *next = json_object_get(root, "next");
    const json_t *data = json_object_get(root, "data");
    const json_t *unreported = json_object_get(root, "unreported");
    int64_t rows = count_at(r, data, "rows", MAX_COUNT);
    return (bookmark){
        count_at(r, root, "step", MAX_STEPS - 1),
        count_at(r, root, "samples", MAX_COUNT),
        {count_at(r, next, "epoch", MAX_COUNT), count_at(r, next, "position", rows - 1)},
        rows,
        hash_at(r, data, "digest"),
        count_at(r, unreported, "samples", MAX_COUNT),
        json_number_value(json_object_get(unreported, "loss_sum")),
        read_evaluations(r, json_object_get(root, "eval")),
        hash_at(r, json_object_get(root, "eval"), "digest"),
        count_at(r, root, "origin", MAX_STEPS)};
}

static sb_status read_contents(arena *memory, const json_t *root, manifest *m)
{
    reader r = {.memory = memory};
    const json_t *tensors = json_object_get(root, "tensors");
    const json_t *shards = json_object_get(root, "shards");
    m->bookmark = read_bookmark(&r, root);
    m->rank_count = count_at(&r, root, "ranks", MAX_RANKS);
    m->tensor_count = (int64_t)json_array_size(tensors);
    m->weight_count = count_at(&r, root, "weight_count", m->tensor_count);
    m->shard_count = (int64_t)json_array_size(shards);
    SB_TRY(RESERVE(memory, m->tensors, m->tensor_count));
    SB_TRY(RESERVE(memory, m->shards, m->shard_count));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        m->side_checksums[i] = hash_at(&r, json_object_get(root, "files"), SIDE_FILE_NAMES[i]);
    }
    for (int64_t i = 0; i < m->tensor_count; i++) {
        m->tensors[i] = read_tensor(&r, json_array_get(tensors, (size_t)i));
    }
    for (int64_t i = 0; i < m->shard_count; i++) {
        SB_TRY(read_shard(&r, json_array_get(shards, (size_t)i), &m->shards[i]));
        check_types(&r, m, &m->shards[i]);
    }
    return r.bad_key ? REFUSE("\"%s\" is missing or out of range", r.bad_key) : SB_OK;
}

static sb_status unseal(arena *memory, const char *path, json_t **root)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(file_load(&scratch, path, "a manifest", MAX_MANIFEST_BYTES, &text));
    span body = {text.data, max64(text.length - span_of(seal_of(span_of("")).text).length, 0)};
    if (!span_equals((span){text.data + body.length, text.length - body.length},
                     span_of(seal_of(body).text))) {
        return REFUSE("%s: does not match its checksum", path);
    }
    return status_at(json_parse(memory, text, root), "%s", path);
}

sb_status manifest_read(arena *memory, const char *folder, manifest *m)
{
    const char *path = NULL;
    json_t *root = NULL;
    SB_TRY(path_join(memory, folder, MANIFEST_FILE, &path));
    SB_TRY(as_damage(unseal(memory, path, &root)));
    int64_t version = json_integer_value(json_object_get(root, "format_version"));
    if (version != FORMAT_VERSION) {
        return REFUSE("%s: has format_version %" PRId64
                      ", and this release reads version %d; upgrade shardbag",
                      path, version, FORMAT_VERSION);
    }
    return as_damage(status_at(read_contents(memory, root, m), "%s", path));
}
