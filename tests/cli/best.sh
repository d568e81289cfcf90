#!/bin/bash
# A best checkpoint goes only when a better one on the same data stands, and a call that takes no step
# removes nothing.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 3
# It overfits within a few epochs of 4 steps.
job=(days.yaml --set data.eval=day-2.csv --set train.batch_size=500 --set optimizer.dense.lr=0.03
    --set train.keep_checkpoints=1 --set train.checkpoint_every=epoch --set train.best_by=logloss)
patient=("${job[@]}" --set train.epochs=20 --set train.patience=3)
expect 0 2 train "${patient[@]}" --out finished
holds finished/summary.json '.ended == "patience" and .eval.step == .steps - 12'
best=$(jq .eval.step finished/summary.json)
steps=$(jq .steps finished/summary.json)
folder=checkpoints/step-$(printf %012d "$best")
expect 0 1 export finished --out best.safetensors

for ranks in "${RANK_COUNTS[@]}"; do
    echo "== Other eval data is only evaluated, with the best model"
    rm -rf run && cp -r finished run
    expect 0 "$ranks" train "${patient[@]}" --out run --resume --set data.eval=day-3.csv
    holds run/summary.json ".steps == $steps and .eval.step == $best and .eval.auc != $(jq .eval.auc finished/summary.json)"
    diff -r finished/checkpoints run/checkpoints
done
expect 0 1 export run --out again.safetensors
cmp best.safetensors again.safetensors

echo "== Without patience and with no step left"
expect 0 2 train "${job[@]}" --out run --resume --set train.epochs=$((steps / 4))
holds run/summary.json ".eval.step == $best"
diff -r finished/checkpoints run/checkpoints

echo "== Going on without patience, twice"
for more in 2 4; do
    expect 0 3 train "${job[@]}" --out run --resume --set train.epochs=$((steps / 4 + more))
    diff -r "finished/$folder" "run/$folder"
done
[ "$(find run/checkpoints -name 'step-*' | wc -l)" = 2 ] || fail "other checkpoints stay too"

echo "== Going on with other eval data, on which later models are better"
# Trained rows are not known again in another order.
{ head -n 1 day-1.csv && sed -n 2,1000p day-1.csv | tac; } >seen.csv
rm -rf run && cp -r finished run
expect 0 2 train "${patient[@]}" --out run --resume --set data.eval=seen.csv --set train.patience=4
holds run/summary.json ".eval.step > $steps and any(.warnings[]; contains(\"eval data has changed\"))"
diff -r "finished/$folder" "run/$folder"

echo "== And on which they are not"
rm -rf run && cp -r finished run
expect 0 2 train "${patient[@]}" --out run --resume --set data.eval=day-3.csv --set train.patience=4
holds run/summary.json ".eval.step == $best and .steps == $steps + 16"
