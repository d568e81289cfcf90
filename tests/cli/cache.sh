#!/bin/bash
# shardbag prepare and the cache, joined files in predict, and input that must be refused quickly.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

parsed() {
    [ "$(grep -c '^parsed ' err)" = "$1" ] || fail "not $1 files parsed"
}

expect 0 1 synth --out clicks --samples 70000
short=(clicks/job.yaml --set train.max_steps=20)
expect 0 2 train "${short[@]}" --out plain
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" prepare "${short[@]}" --out "run$ranks"
    parsed 2
    expect 0 2 train "${short[@]}" --out "run$ranks"
    parsed 0
    same_weights plain "run$ranks"
    cmp plain/checkpoints/*/vocabularies.safetensors "run$ranks"/checkpoints/*/vocabularies.safetensors
done
expect_error 2 "has no data.cache" 2 prepare clicks/job.yaml

# Two jobs that share a cache parse it once between them. A run goes on after it is removed.
start 2 train "${short[@]}" --set data.cache=cache --out first
expect 0 2 train "${short[@]}" --set data.cache=cache --out second
mv err second.err
ended 0
cat second.err >>err
parsed 2
rm -r clicks/cache
expect 0 3 train clicks/job.yaml --set train.max_steps=25 --out first --resume
parsed 2

# Predictions find the joined file from anywhere, or take another, and agree with the evaluation.
{ echo user,age && seq 0 699 | awk '{ print "u" $1 "," $1 % 50 }'; } >clicks/users.csv
expect 0 2 train "${short[@]}" --out joined --set 'data.join={file: users.csv, key: user}' \
    --set 'data.dense=[price, age]' --set data.standardize=true --record pinned
expect 0 3 replay pinned --check
expect 0 3 predict joined clicks/eval.csv --out scores.csv --keep clicked
loss=$(awk -F, 'NR > 1 { sum -= log($1 ? $2 : 1 - $2) } END { printf "%.8f", sum / (NR - 1) }' scores.csv)
holds joined/summary.json ".eval.logloss - $loss | fabs < 1e-5"
mv clicks/users.csv moved.csv
expect_error 2 "users.csv: no such file" 2 predict joined clicks/eval.csv --out again.csv
expect 0 2 predict joined clicks/eval.csv --out again.csv --set "data.join.0.file=$PWD/moved.csv"
same_scores scores.csv again.csv
expect_error 2 "only say how to read" 1 predict joined clicks/eval.csv --out again.csv --set data.standardize=false

# The sanitizers cannot run under a memory cap.
if ! grep -q __asan_init "$BUILD_DIR/shardbag"; then
    ulimit -v 1000000
fi
head -c 10000000 /dev/zero | tr '\0' 7 | zstd -q >ten-megabytes.zst
{ head -1 clicks/train.csv | zstd -q && for _ in {1..100}; do cat ten-megabytes.zst; done; } >clicks/line.zst
expect_error 2 "line.zst:2: the row passes the limit" 2 train clicks/job.yaml --out long --set data.train=line.zst
head -c 4000000 /dev/zero | tr '\0' '[' >deep.yaml
expect_error 2 "nested more than 16 levels" 2 train deep.yaml --out deep
