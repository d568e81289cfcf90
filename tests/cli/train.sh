#!/bin/bash
# shardbag synth and train: a model learns, and learns the same on any ranks and plan.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# 40 full batches and one of 2 samples, which leaves ranks empty.
expect 0 1 synth --out clicks --samples 10242
expect 0 1 train clicks/job.yaml --out alone
grep -q '^eval: AUC 0\.[78]' out || fail "no AUC on standard output"
grep -q 'loss .* samples/s .* left' err || fail "no progress on standard error"
holds alone/summary.json '.steps == 82 and .samples == 20484 and .resumed_from_step == 0
    and .eval.samples == 1025 and .eval.auc > 0.72 and .eval.logloss < 0.6'
holds alone/metrics.jsonl 'map(.step) == [41, 82] and .[1].loss < .[0].loss' --slurp

for ranks in "${RANK_COUNTS[@]}"; do
    sharding=${SHARDINGS[1 + ranks % 2]}
    rm -rf spread
    expect 0 "$ranks" train clicks/job.yaml --out spread --sharding "$sharding"
    # shellcheck disable=SC2016 # $alone belongs to jq
    holds spread/summary.json '.samples == 20484 and (.eval.auc - $alone[0].eval.auc | fabs) < 0.002' \
        --slurpfile alone alone/summary.json
    holds spread/plan.json "(.ranks | length) == $ranks and all(.tables[]; .sharding == \"$sharding\")
        and .tables[3].shards[-1].rows[1] == 1000 and .tables[3].shards[0].columns == [0, 16]"
done

expect 0 3 train clicks/job.yaml --out dcn --set data.eval=null --set data.eval_fraction=0.25 \
    --set train.epochs=5 \
    --set 'model={type: dcn, bottom: [8], top: [32, 1], cross_layers: 2, cross_rank: 8}'
holds dcn/summary.json '.eval.auc > 0.65 and (.eval.samples - 2560 | fabs) < 400'

expect 0 2 train clicks/job.yaml --out short --set train.max_steps=3 --set data.eval=null
holds short/summary.json '.steps == 3 and .samples == 768 and .eval == null'

# Deduplication is reported, and changes the results only by rounding.
for dedup in on off; do
    expect 0 3 train clicks/job.yaml --out "$dedup" --dedup "$dedup" --set train.shuffle=false
    [ "$(grep -c '^dedup saved .*% of [0-9]* ids in ' out)" = "$(jq '.dedup.features | length' "$dedup/summary.json")" ] ||
        fail "not a line for each feature"
done
holds off/summary.json '.dedup.mode == "off" and all(.dedup.features[]; .bags == 20484 and .ids_saved == 0)'
holds on/summary.json '.dedup.features[] | select(.name == "history")
    | .bags == 20484 and .bags_saved > .bags / 2 and .ids_saved > .ids / 2 and .ids_saved < .ids'
cat on/summary.json off/summary.json >both.json
holds both.json '.[0].eval.auc - .[1].eval.auc | fabs < 0.002' --slurp

# A name is text, whatever it holds.
expect 0 2 train clicks/job.yaml --out quoted --set train.max_steps=1 --set tables.item.name='a"b\c'
holds quoted/plan.json '.tables[3].name == "a\"b\\c"'

# The log depends on the seed alone, and only generated files are replaced.
cp clicks/train.csv first.csv
expect 0 2 synth --out clicks --samples 10242
cmp first.csv clicks/train.csv || fail "the same seed gave another log"
expect 0 1 synth --out clicks --samples 10242 --seed 2
! cmp -s first.csv clicks/train.csv || fail "another seed gave the same log"
echo "my own job" >clicks/job.yaml
expect_error 2 "was not generated" 1 synth --out clicks
