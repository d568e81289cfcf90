#!/bin/bash
# train --record turns a job into a regression test for any number of ranks.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 2000
train=(train clicks/job.yaml --out run --set 'tables.item.name=it: "em"' --set train.max_steps=6)

expect 0 2 "${train[@]}"
mv run unrecorded
ASAN_OPTIONS=$LEAK_CHECK expect 0 2 "${train[@]}" --record pinned
[ "$(jq .eval run/summary.json)" = "$(jq .eval unrecorded/summary.json)" ] ||
    fail "recording changed the run"
grep -q 'precision: auto' clicks/job.yaml || fail "synth does not write precision: auto"
! grep -q 'precision: "auto"' pinned/job.yaml || fail "the recording's precision depends on the machine"
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" replay pinned --check --sharding row_wise
    grep -q '^replayed 2 steps; all [1-9]' out || fail "not two steps"
done
ASAN_OPTIONS=$LEAK_CHECK expect 0 3 replay pinned --check --model --dedup off --sharding table_wise
expect_error 1 "values differ" 2 replay pinned --check --set optimizer.sparse.lr=0.5
rm -r run
expect_error 2 "pinned: is not empty" 2 "${train[@]}" --record pinned
expect_error 2 "--record-steps needs" 1 "${train[@]}" --record-steps 2

# A run shorter than the recording, with no dense inputs and fewer samples than ranks.
expect 0 7 "${train[@]}" --record short --record-steps 9 --set train.batch_size=3 \
    --set 'data.dense=[]' --set 'model={type: dcn, top: [8, 1], cross_layers: 1, cross_rank: 2}'
expect 0 2 replay short --check
grep -q '^replayed 6 steps' out || fail "not six steps"
