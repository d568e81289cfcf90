#!/bin/bash
# A Parquet file trains to the same bits as its CSV twin, or is refused by a build without Parquet.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

cp "$SOURCE_DIR/tests/fixtures/parquet/clicks.csv" .
cp "$SOURCE_DIR/tests/fixtures/parquet/clicks.parquet" "it's [1]*.parquet"
cat >job.yaml <<'JOB'
data: {train: clicks.csv, label: clicked, dense: [price, count], list_separator: "|"}
tables: [{name: city, dim: 4}, {name: history, dim: 4, rows: 9, ids: direct}, {name: tags, dim: 4}]
model: {bottom: [4], top: [4, 1]}
train: {batch_size: 16}
JOB
parquet=(job.yaml --set data.list_separator=null --set "data.train=it's [1]*.parquet")
if [ "$HAVE_DUCKDB" != yes ]; then
    expect_error 2 "this build cannot read; install DuckDB" 2 train "${parquet[@]}" --out run
    exit 0
fi

expect 0 2 train job.yaml --out text
expect 0 2 train "${parquet[@]}" --out run
same_weights text run
expect 0 1 predict text clicks.csv --out text.csv --keep city
expect 0 3 predict text ./*.parquet --out run.csv --keep city
same_scores text.csv run.csv

# Its lists are still lists when they come as text, though its job has no list_separator.
expect 0 1 export run --out model.safetensors
expect 0 2 predict model.safetensors clicks.csv --out lists.csv
same_scores text.csv lists.csv
expect 0 2 train "${parquet[@]}" --out next --continue-from run --set data.train=clicks.csv
expect 0 2 train job.yaml --out next-text --continue-from text
same_weights next-text next

# Padding before the footer makes it large enough for three ranks to share.
footer=$(($(tail -c 8 ./*.parquet | od -An -tu4 -N4) + 8))
{ head -c -"$footer" ./*.parquet && head -c 3000000 /dev/zero && tail -c "$footer" ./*.parquet; } >padded.pq
expect 0 3 prepare "${parquet[@]}" --set data.train=padded.pq --out shared
grep -q '60 rows.* on 3 ranks' err || fail "three ranks did not share the file"
expect 0 2 train "${parquet[@]}" --set data.train=padded.pq --out shared
same_weights text shared

expect 0 1 init ./*.parquet --label clicked
grep -q 'name: "history".*lists' out || fail "the list column was not found"
head -c -20 ./*.parquet >cut.pq
expect_error 2 "cut.pq: the Parquet data is cut off" 2 train job.yaml --out bad --set data.train=cut.pq
expect_error 2 'there is no column "cost"' 2 train "${parquet[@]}" --out bad --set data.dense=cost
expect_error 2 'parquet:1: column "city"' 2 train "${parquet[@]}" --out bad --set data.label=city --set tables.city.features=tags
