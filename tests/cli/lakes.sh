#!/bin/bash
# A Delta table gives the rows of its newest version, and no table gives rows that it has replaced.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# part PATH: two rows that tell their file. They are text, since a file's name does not say what it is.
part() {
    mkdir -p "$(dirname "$1")"
    printf 'y,part\n0,%s\n1,%s\n' "$(basename "$1" .parquet)"{,} >"$1"
}

# commit VERSION ACTION...
commit() { printf '%s\n' '{"commitInfo": {}}' "${@:2}" >"$(printf 'delta/_delta_log/%020d.json' "$1")"; }
add() { echo "{\"add\": {\"path\": \"$1\", \"deletionVector\": ${2:-null}}}"; }
remove() { echo "{\"remove\": {\"path\": \"$1\"}}"; }

# reads RANKS DATA PARTS
reads() {
    expect 0 "$1" predict run "$2" --keep part --out scores.csv
    [ "$(tail -n+2 scores.csv | cut -d, -f1 | uniq | xargs)" = "$3" ] || fail "$2 gives other parts than $3"
}
refuses() { expect_error 2 "$2" 1 predict run "$1" --out scores.csv; }

echo "== Delta"
for name in day=1/{a,old,uncommitted} day=2%3A0/b day=3/gone; do part "delta/$name.parquet"; done
mkdir delta/_delta_log
commit 0 "$(add day=1/old.parquet)" "$(add day=2%253A0/b.parquet)" "$(add day=3/gone.parquet)"
commit 1 "$(remove day=1/old.parquet)" "$(add day=1/a.parquet)" "$(remove day=3/gone.parquet)"
printf '%s\n' 'data: {train: delta, label: y}' 'tables: [{name: part, dim: 2}]' 'model: {type: dcn, top: [2, 1]}' >job.yaml
expect 0 2 train job.yaml --out run
holds run/summary.json '.samples == 4'
reads 3 delta "a b"
reads 1 'delta/*/*.parquet' "a b"
ln -s delta/day=1 monday
reads 1 monday a
refuses delta/day=1/old.parquet "old.parquet: lies in a Delta table, and is no part of its newest version"
refuses delta/day=3 "whose newest version has none of these files"

printf '\1\0' >delta/deletion_vector_1.bin
commit 2 "$(add day=1/a.parquet '{"storageType": "u"}')" "$(remove day=1/a.parquet)"
refuses delta "a.parquet: the Delta table has deleted rows of this file"
commit 3 "$(add day=1/a.parquet)" "$(remove day=1/a.parquet)" "$(add day=3/gone.parquet)"
reads 1 delta "a b gone"
commit 4 "$(add file:/elsewhere/c.parquet)"
refuses delta "lists file:/elsewhere/c.parquet, which is not in this folder"
commit 4 '{"metaData": {"schemaString": "{\"delta.columnMapping.physicalName\": \"col-1\"}"}}'
refuses delta "maps its columns"
commit 4 '{"remove": {"path": "day=1/a.par'
refuses delta "00000000000000000004.json: "
rm delta/_delta_log/*[014].json
refuses delta "00000000000000000000.json: is missing"

# The checkpoint is of the first two commits, and was written by the deltalake package.
if [ "$HAVE_DUCKDB" = yes ]; then
    cp "$SOURCE_DIR/tests/fixtures/parquet/delta-checkpoint.parquet" delta/_delta_log/00000000000000000001.checkpoint.parquet
    reads 2 delta "a b gone"
    rm delta/_delta_log/*.json
    reads 1 delta "a b"
fi

echo "== Iceberg"
# snapshot VERSION DATA_FILES DELETE_FILES
snapshot() {
    jq -n --arg data "$2" --arg deletes "$3" '{"current-snapshot-id": 7, snapshots: [
        {"snapshot-id": 6, summary: {"total-data-files": "2", "total-delete-files": "0"}},
        {"snapshot-id": 7, summary: {"total-data-files": $data, "total-delete-files": $deletes}}]}' \
        >"iceberg/metadata/v$1.metadata.json"
}
for name in day=1/a day=2/b; do part "iceberg/data/$name.parquet"; done
mkdir iceberg/metadata
snapshot 9 2 0
reads 1 iceberg/data/day=2 b
snapshot 10 1 0
refuses iceberg/data/day=2 "this Iceberg table may have replaced or deleted rows"
snapshot 11 2 1
refuses iceberg/data "v11.metadata.json"

echo "== Hudi, and folders that only look like tables"
rm iceberg/metadata/*
mkdir iceberg/data/_delta_log
reads 1 iceberg/data "a b"
mkdir iceberg/.hoodie
refuses iceberg/data "is a Hudi table"
