#!/bin/bash
# Several labels in one job.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2
for day in day-?.csv; do
    sed -i -E '1s/$/,paid/; 2,$s/[^,]*$/&,&/' "$day"
done
job=(days.yaml --set data.eval=day-2.csv --set train.epochs=4 "${KEYED[@]}")
labels='data.label=[clicked, {column: bought, weight: 2}, {name: dear, column: paid, threshold: 50}]'

expect 0 3 train "${job[@]}" --out three --set "$labels" --set train.eval_every=20 --set train.patience=9 --record pinned
holds three/summary.json '.eval | .auc == .labels.clicked.auc and .auc > 0.57 and .labels.bought.auc > 0.57 and .labels.dear.auc > 0.85'
grep -q '^eval of bought: AUC' out || fail "no line for a label"
expect 0 4 replay pinned --check
expect 0 2 train "${job[@]}" --out three --set "$labels" --set train.eval_every=20 --set train.patience=9 --resume
expect_error 2 labels 2 train "${job[@]}" --out three --set 'data.label=[bought, clicked, {name: dear, column: paid}]' --resume

expect 0 2 predict three day-2.csv --out run.csv --keep user
[ "$(head -n 1 run.csv)" = user,probability_clicked,probability_bought,probability_dear ] || fail "another header"
expect 0 1 export three --out three.st
cut -d, -f3- day-2.csv >unlabelled.csv
expect 0 2 predict three.st unlabelled.csv --out export.csv
same_scores run.csv export.csv

# The loss is the weighted sum of the heads' log losses.
still=(days.yaml --set={optimizer.sparse,tables.item.optimizer}.lr=0 --set optimizer.dense.lr=1e-12)
{ head -n 1 day-1.csv && tail -n +3 day-1.csv | tac; } >most.csv
expect 0 2 train "${still[@]}" --out still --set "$labels" --set data.eval=most.csv
holds still/summary.json ".eval.labels | .clicked.logloss + 2 * .bought.logloss + .dear.logloss - $(jq .loss still/metrics.jsonl) | fabs < 1e-3"

# A head of weight 0 teaches the rest nothing, so its labels do not matter.
for column in bought clicked; do
    expect 0 2 train days.yaml --out "idle-$column" --set "data.label=[{name: idle, column: $column, weight: 0}, clicked]"
    expect 0 1 predict "idle-$column" day-2.csv --out "$column.csv"
done
same_scores bought.csv clicked.csv

sed '5s/^[01],[a-z]*,/1,maybe,/' day-1.csv >odd.csv
expect_error 2 'odd.csv:5: column "bought"' 2 train days.yaml --out odd --set "$labels" --set data.train=odd.csv
expect 0 2 train days.yaml --out odd --set "$labels" --set data.train=odd.csv --set data.drop_labels=maybe
holds odd/summary.json '.data.dropped_rows == 1'
