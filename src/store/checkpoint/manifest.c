/* A manifest is sealed JSON, so a changed byte is found before any value is read. */
#include "store/checkpoint/manifest.h"

#include "base/draft.h"
#include "format/sealed_json.h"
#include "format/version.h"
#include "job/tables.h"
#include "store/run_files.h"

enum { MAX_MANIFEST_BYTES = 1 << 30, MAX_COLUMNS = INT32_MAX };

const char *const SIDE_FILE_NAMES[] = {[SIDE_JOB] = "job.yaml",
                                       [SIDE_PLAN] = PLAN_FILE,
                                       [SIDE_VOCABULARIES] = CHECKPOINT_VOCABULARIES_FILE};

sb_status as_damage(sb_status read)
{
    if (status_shows_damage(read)) {
        read->code = SB_ERROR_DAMAGED;
    }
    return read;
}

int64_t manifest_shard_bytes(const manifest *m)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < m->shard_count; i++) {
        bytes += m->shards[i].bytes;
    }
    return bytes;
}

static json_t *range_to_json(range r)
{
    return json_pack("[II]", (json_int_t)r.begin, (json_int_t)r.end);
}

static json_t *shard_to_json(const shard_file *f)
{
    json_t *pieces = json_array();
    for (const tensor_slice *p = f->pieces; p < f->pieces + f->piece_count; p++) {
        pieces = json_push(pieces,
                           json_pack("{s:I, s:s, s:o, s:o}", "tensor", (json_int_t)p->tensor,
                                     "dtype", TENSOR_TYPE_NAMES[p->type], "rows",
                                     range_to_json(p->rows), "columns", range_to_json(p->columns)));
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
    json_t *root = run_position_put(json_pack("{s:i}", "format_version", CHECKPOINT_VERSION),
                                    &m->run_position);
    root = json_put(root, "provenance", provenance_to_json(&m->provenance));
    root = json_put(root, "ranks", json_integer(m->rank_count));
    root = json_put(root, "files", files);
    root = json_put(root, "weight_count", json_integer(m->weight_count));
    root = json_put(root, "tensors", tensors);
    return json_put(root, "shards", shards);
}

sb_status manifest_write(const manifest *m, const char *folder)
{
    SCOPED_ARENA(scratch);
    json_t *root = manifest_to_json(m);
    const char *path = NULL;
    span text;
    SB_TRY(json_own(&scratch, root));
    SB_TRY(sealed_json_print(&scratch, root, &text));
    if (text.length > MAX_MANIFEST_BYTES) {
        return REFUSE("the plan has too many shards for a manifest of 1 GiB; shard fewer tables "
                      "over all ranks");
    }
    SB_TRY(path_join(&scratch, folder, MANIFEST_FILE, &path));
    return file_replace(path, &text, 1);
}

static tensor_type read_type(json_reader *r, const json_t *object)
{
    const char *name = json_string_value(json_object_get(object, "dtype"));
    int type = TENSOR_F32;
    sb_status unknown = span_to_choice(span_of(name ? name : ""), TENSOR_TYPE_NAMES, &type);
    reader_require(r, !unknown, "dtype");
    sb_status_free(unknown);
    return (tensor_type)type;
}

/* Takes the piece's bytes from those that are left of its file. */
static tensor_slice read_piece(json_reader *r, const json_t *entry, int64_t *bytes_left)
{
    tensor_slice p = {0};
    p.tensor = reader_count(r, entry, "tensor", MAX_STORED_COUNT);
    p.type = read_type(r, entry);
    p.rows = reader_range(r, entry, "rows", MAX_ROWS);
    p.columns = reader_range(r, entry, "columns", MAX_COLUMNS);
    bool fits = range_size(p.rows) <= *bytes_left / slice_row_bytes(&p);
    reader_require(r, fits, "pieces");
    *bytes_left -= fits ? range_size(p.rows) * slice_row_bytes(&p) : 0;
    return p;
}

static sb_status read_shard(arena *memory, json_reader *r, const json_t *entry, shard_file *f)
{
    const json_t *pieces = json_object_get(entry, "pieces");
    *f = (shard_file){.piece_count = (int64_t)json_array_size(pieces)};
    f->rank = reader_count(r, entry, "rank", MAX_RANKS);
    f->bytes = reader_count(r, entry, "bytes", MAX_STORED_COUNT);
    f->checksum = reader_hash(r, entry, "checksum");
    SB_TRY(RESERVE(memory, f->pieces, f->piece_count));
    int64_t bytes_left = f->bytes;
    for (int64_t i = 0; i < f->piece_count; i++) {
        f->pieces[i] = read_piece(r, json_array_get(pieces, (size_t)i), &bytes_left);
    }
    return SB_OK;
}

sb_status shard_file_from_text(arena *memory, span text, shard_file *f)
{
    json_t *entry = NULL;
    SB_TRY(json_parse(memory, text, &entry));
    return read_shard(memory, &(json_reader){0}, entry, f);
}

static tensor read_tensor(json_reader *r, const json_t *entry)
{
    const json_t *shape = json_object_get(entry, "shape");
    tensor t = {.name = json_string_value(json_object_get(entry, "name")),
                .dimensions = json_array_size(shape) == 1 ? 1 : 2,
                .columns = 1};
    reader_require(r, t.name != NULL, "name");
    t.type = read_type(r, entry);
    t.rows = reader_integer(r, json_array_get(shape, 0), "shape", 1, MAX_ROWS);
    if (t.dimensions == 2) {
        t.columns = reader_integer(r, json_array_get(shape, 1), "shape", 1,
                                   min64(MAX_COLUMNS, MAX_STORED_COUNT / t.rows));
    }
    return t;
}

static void check_types(json_reader *r, const manifest *m, const shard_file *f)
{
    for (const tensor_slice *p = f->pieces; p < f->pieces + f->piece_count; p++) {
        tensor_type type = p->type == TENSOR_BF16 ? TENSOR_F32 : p->type;
        reader_require(r, p->tensor < m->tensor_count && m->tensors[p->tensor].type == type,
                       "dtype");
    }
}

static sb_status read_contents(arena *memory, const json_t *root, manifest *m)
{
    json_reader r = {0};
    const json_t *files = json_object_get(root, "files");
    const json_t *tensors = json_object_get(root, "tensors");
    const json_t *shards = json_object_get(root, "shards");
    m->run_position = run_position_read(&r, root);
    SB_TRY(provenance_read(memory, &r, json_object_get(root, "provenance"), &m->provenance));
    m->rank_count = reader_count(&r, root, "ranks", MAX_RANKS);
    m->tensor_count = (int64_t)json_array_size(tensors);
    m->weight_count = reader_count(&r, root, "weight_count", m->tensor_count);
    m->shard_count = (int64_t)json_array_size(shards);
    SB_TRY(RESERVE(memory, m->tensors, m->tensor_count));
    SB_TRY(RESERVE(memory, m->shards, m->shard_count));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        m->side_checksums[i] = reader_hash(&r, files, SIDE_FILE_NAMES[i]);
    }
    for (int64_t i = 0; i < m->tensor_count; i++) {
        m->tensors[i] = read_tensor(&r, json_array_get(tensors, (size_t)i));
    }
    for (int64_t i = 0; i < m->shard_count; i++) {
        SB_TRY(read_shard(memory, &r, json_array_get(shards, (size_t)i), &m->shards[i]));
        check_types(&r, m, &m->shards[i]);
    }
    return reader_check(&r);
}

static sb_status load_sealed(arena *memory, const char *path, json_t **root)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(file_load(&scratch, path, "a manifest", MAX_MANIFEST_BYTES, &text));
    return status_at(sealed_json_parse(memory, text, root), "%s", path);
}

sb_status manifest_read(arena *memory, const char *folder, manifest *m)
{
    const char *path = NULL;
    json_t *root = NULL;
    SB_TRY(path_join(memory, folder, MANIFEST_FILE, &path));
    SB_TRY(as_damage(load_sealed(memory, path, &root)));
    m->written_ns = path_written_ns(path);
    int64_t version = json_integer_value(json_object_get(root, "format_version"));
    SB_TRY(format_check_version(path, version, CHECKPOINT_VERSION));
    return as_damage(status_at(read_contents(memory, root, m), "%s", path));
}
