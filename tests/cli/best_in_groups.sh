#!/bin/bash
# Metrics within groups pick the best model, and a resume compares only like figures.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# Users click as often in both files, but the items that are liked on one day are disliked on the other. So training
# improves the AUC and the log loss, and spoils the order within a user's rows.
awk 'function draw() { seed = seed * 48271 % 2147483647; return seed / 2147483647 }
    BEGIN {
        seed = 19
        for (day = 1; day <= 2; day++) {
            file = "day-" day ".csv"
            print "clicked,user,item,shop" >file
            for (row = 0; row < 2000; row++) {
                user = row % 40; item = int(draw() * 40)
                print (draw() < 1 / (1 + exp(3 - 4 * (user % 2) - 2 * ((item + day) % 2)))) "," user "," item "," row % 7 >file
            }
        }
    }'
cat >job.yaml <<END
data: {train: day-1.csv, eval: day-2.csv, label: clicked, eval_group: user, eval_top: 20}
tables: [{name: user, dim: 4}, {name: item, dim: 4}]
model: {type: dcn, top: [8, 1], cross_layers: 1}
optimizer: {sparse: {lr: 0.02}, dense: {lr: 0.02}}
train: {batch_size: 500, epochs: 8, patience: 8}
END
for metric in group_auc recall ndcg; do
    expect 0 2 train job.yaml --set train.best_by=$metric --out $metric
    best=$(jq --slurp "map(.eval) | reverse | max_by(.$metric).step" $metric/metrics.jsonl)
    holds $metric/summary.json ".eval.step == $best"
    holds $metric/metrics.jsonl "map(.eval) | max_by(.auc).step != $best and min_by(.logloss).step != $best" --slurp
done
job=(job.yaml --set train.best_by=ndcg)

echo "== A resume goes on to the bit"
expect 0 2 train "${job[@]}" --out half --set train.epochs=6
cp -r half run
expect 0 2 train "${job[@]}" --out run --resume
same_weights ndcg run
diff <(jq '.eval, .warnings' ndcg/summary.json) <(jq '.eval, .warnings' run/summary.json)
diff <(jq .eval ndcg/checkpoints/step-*32/manifest.json) <(jq .eval run/checkpoints/step-*32/manifest.json)

echo "== With another top or other groups, the best model is measured anew"
for setting in eval_top=2 eval_group=shop; do
    rm -r run && cp -r half run
    expect 0 3 train "${job[@]}" --out run --resume --set "data.$setting"
    holds run/summary.json 'any(.warnings[]; contains("patience starts afresh"))'
    holds run/checkpoints/step-*32/manifest.json '.eval | .best.top == .latest.top and .best.groups == .latest.groups'
done

echo "== If no group has both labels, the log loss decides"
expect 0 1 train "${job[@]}" --out none --set data.eval_group=clicked
holds none/summary.json "(.warnings | any(contains(\"no group AUC\"))) and .eval.group_auc == null and
    .eval.step == $(jq --slurp 'map(.eval) | min_by(.logloss).step' none/metrics.jsonl)"
