#!/bin/bash
# A run that stops and resumes is the unbroken run, on the same ranks or on others.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# 14 steps in an epoch.
expect 0 1 synth --out clicks --samples 1700
train=(train clicks/job.yaml --set train.batch_size=128 --set tables.user.dtype=bf16 --set tables.item.sharding=column_wise)
lines() {
    jq -c 'del(.samples_per_s)' "$1/metrics.jsonl"
}

for ranks in "${RANK_COUNTS[@]}"; do
    rm -rf unbroken run
    expect 0 "$ranks" "${train[@]}" --out unbroken
    expect 75 "$ranks" "${train[@]}" --out run --resume --time-limit 0.000001s
    [ ! -e run/summary.json ] || fail "a stopped run has a summary"
    expect 0 "$ranks" "${train[@]}" --out run --resume --set train.checkpoint_every=5 --set train.keep_checkpoints=3
    holds run/summary.json '.resumed_from_step == 1 and .steps == 28 and .samples == 3400'
    [ "$(echo run/checkpoints/*)" = "$(echo run/checkpoints/step-0000000000{20,25,28})" ] || fail "not the last three"
    [ "$(lines run)" = "$(lines unbroken)" ] || fail "other metrics"
    same_weights unbroken run
done

# A finished run only evaluates, and more epochs take it further.
expect 0 2 "${train[@]}" --out run --resume
holds run/summary.json '.resumed_from_step == 28 and .steps == 28 and .eval.auc > 0.5 and .samples_per_s > 0'
rm run/summary.json
expect 0 1 "${train[@]}" --out run --resume
holds run/summary.json '.steps == 28 and .samples == 3400 and .eval.auc > 0.5'
ASAN_OPTIONS=$LEAK_CHECK expect 0 2 "${train[@]}" --out run --resume --set train.epochs=3 --set train.max_steps=30
expect 0 2 "${train[@]}" --out run --resume --set train.epochs=4 --set train.batch_size=1000
grep -q '^warning: .*batch_size: the checkpoint has 128, and the job has 1000' err || fail "no word of the change"
holds run/summary.json '.steps == 30 + 2 + 2 and .samples == 4 * 1700'
holds run/metrics.jsonl 'map([.step, .epoch]) == [[14, 1], [28, 2], [30, 3], [32, 3], [34, 4]]' --slurp

# The saved plan stays unless another is asked for.
shardings() {
    expect 0 2 train clicks/job.yaml --out planned --resume --set train.max_steps="$1" "${@:3}"
    holds planned/plan.json "[.tables[].sharding] | unique | $2"
}
shardings 1 '. == ["column_wise"]' --sharding column_wise
shardings 2 '. == ["column_wise"]'
shardings 3 '. == ["row_wise"]' --sharding row_wise
shardings 4 '. != ["row_wise"]' --replan

# Each optimizer's state moves to other ranks and shapes, and into and out of shares of the dense model.
for type in sgd adagrad rowwise_adagrad adam; do
    rm -rf unbroken first
    job=(train clicks/job.yaml --set "optimizer={sparse: {type: $type, lr: 0.05, eps: 0.001}, dense: {type: $type, lr: 0.01, eps: 0.001}}")
    expect 0 1 "${job[@]}" --out unbroken --set train.max_steps=9
    expect 0 1 predict unbroken clicks/eval.csv --out unbroken.csv
    expect 0 2 "${job[@]}" --out first --set train.max_steps=3 --sharding row_wise
    expect 0 4 "${job[@]}" --out first --set train.max_steps=5 --sharding column_wise --resume --set train.dense_update=shared
    expect 0 3 "${job[@]}" --out first --set train.max_steps=7 --sharding table_wise --resume --set train.dense_update=shared
    if grep -q dense_update first/checkpoints/*/job.yaml; then fail "a checkpoint says how the ranks worked"; fi
    expect 0 1 "${job[@]}" --out first --set train.max_steps=9 --resume
    expect 0 1 predict first clicks/eval.csv --out first.csv
    same_scores unbroken.csv first.csv
done

again=(train clicks/job.yaml --out planned --resume)
expect_error 2 'planned: holds a run' 2 train clicks/job.yaml --out planned
expect_error 2 'tables: "item": rows: the checkpoint has 1000, and the job has 2000' 3 "${again[@]}" --set tables.item.rows=2000
expect_error 2 'model: top: the checkpoint has [64, 32, 1], and the job has [8, 1]' 1 "${again[@]}" --set 'model.top=[8, 1]'
expect_error 2 'optimizer: sparse: type' 1 "${again[@]}" --set optimizer.sparse.type=sgd
expect_error 2 'other data: 1700 rows, where the job has 170' 2 "${again[@]}" --set data.train=eval.csv --set data.eval=null
expect_error 2 'is at step 4 already' 2 "${again[@]}" --set train.max_steps=3
expect_error 2 'cannot be recorded' 1 "${again[@]}" --record pinned
expect_error 2 'needs steps, a time' 1 "${again[@]}" --set train.checkpoint_every=often
expect_error 2 'is not a time' 1 "${again[@]}" --time-limit 1:30
