#!/bin/bash
# Evaluation during a run, the two early ends, and the best checkpoint.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# So few rows are soon learnt by heart.
expect 0 1 synth --out clicks --samples 3000
head -200 clicks/eval.csv >clicks/test.csv
job=(clicks/job.yaml --set train.epochs=60 --set train.eval_every=10 --set data.test=test.csv
    --set model.dropout=0.1 --set optimizer.dense.lr=0.01 --set optimizer.warmup_steps=5)
patient=("${job[@]}" --set train.patience=3 --set train.keep_checkpoints=1)

expect 0 2 train "${patient[@]}" --out run
grep -q '^ *0\.[0-9]* |.*\*' out || fail "no loss curve"
best=$(jq .eval.step run/summary.json)
holds run/summary.json ".ended == \"patience\" and .steps == $best + 30 and .test.step == $best"
holds run/metrics.jsonl "map(.eval // empty) | map(.step) == [range(10; $best + 31; 10)]
    and max_by(.auc).step == $best" --slurp
[ "$(find run/checkpoints -name manifest.json | wc -l)" = 2 ] || fail "not just the best and the last checkpoint"

# The best checkpoint is the model that a run of so many steps ends with.
expect 0 2 train "${job[@]}" --set train.eval_every=0 --set train.max_steps="$best" --out until
cat run/summary.json until/summary.json >both.json
holds both.json '.[0].eval == .[1].eval and .[0].test == .[1].test' --slurp
expect 0 3 predict run clicks/eval.csv --out best.csv
expect 0 3 predict until clicks/eval.csv --out until.csv
cmp best.csv until.csv || fail "predict did not take the best checkpoint"
expect 0 1 export run --out model.safetensors --latest
grep -q "of step $((best + 30))" out || fail "--latest did not take the last checkpoint"

# A resumed run remembers its best, and an ended one stays ended.
expect 0 2 train "${patient[@]}" --set train.max_steps=$((best + 10)) --out broken
for _ in 1 2; do
    expect 0 2 train "${patient[@]}" --out broken --resume
    same_weights run broken
    cat run/summary.json broken/summary.json >both.json
    holds both.json 'map({steps, ended, eval, test}) | .[0] == .[1]' --slurp
done
rm -r "broken/checkpoints/step-$(printf %012d "$best")"
expect_error 2 "take the newest with --latest" 2 predict broken clicks/eval.csv --out none.csv
expect 0 2 train "${patient[@]}" --out broken --resume
grep -q 'the best model so far no longer counts' err || fail "no word of the lost best checkpoint"
expect 0 1 export broken --out model.safetensors

for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" train "${job[@]}" --set train.target_auc=0.65 --out "target$ranks"
    holds "target$ranks/metrics.jsonl" 'map(.eval // empty | .auc >= 0.65) | .[-1] and (.[:-1] | any | not)' --slurp
    holds "target$ranks/summary.json" '.ended == "target_auc"'
done

# A recording repeats the dropout, the schedule and the weights of samples.
expect 0 2 train "${job[@]}" --set train.max_steps=9 --set optimizer.decay=cosine --set optimizer.warmup_steps=0 \
    --set data.weight=position --set optimizer.sparse.eps=1e-3 --set optimizer.dense.eps=1e-3 \
    --out weighted --record pinned --record-steps 3
expect 0 3 replay pinned --check
expect_error 2 "need data.eval" 1 train "${patient[@]}" --set data.eval=null --out none
