#!/bin/bash
# A run that starts from a stored model has its own schedule, and is refused if its weights would get
# another meaning. Its warnings are in its summary.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 3
scores() {
    expect 0 1 predict "$1" day-3.csv --out "$1.csv"
}

echo "== The schedule"
# With SGD and no vocabularies, --init loses nothing but the step, so it must give the same model.
sgd=(days.yaml '--set=tables.'{user,item}'.rows=1000' '--set='{optimizer.{sparse,dense},tables.item.optimizer}'.type=sgd'
    '--set=optimizer.'{sparse,dense}'.lr=0.3' --set optimizer.warmup_steps=4 --set optimizer.decay=cosine)
expect 0 2 train "${sgd[@]}" --out first
expect 0 1 export first --out first.safetensors
sgd+=(--set data.train=day-2.csv)
expect 0 1 train "${sgd[@]}" --out afresh --init first.safetensors
scores afresh
for ranks in "${RANK_COUNTS[@]}"; do
    rm -rf second
    expect 75 "$ranks" train "${sgd[@]}" --out second --continue-from first --time-limit 0.001s
    expect 0 "$ranks" train "${sgd[@]}" --out second --continue-from first --resume
    scores second
    same_scores afresh.csv second.csv
done

echo "== The range of the starting weights is inherited, and may be stated anew"
expect 0 1 train "${sgd[@]}" --out ranged --continue-from first --set 'tables.user.init_range=[0, 0.25]'
expect 0 1 train "${sgd[@]}" --out inherits --continue-from ranged --set data.train=day-1.csv
cat inherits/checkpoints/step-*/job.yaml | tr -d ' \n' | grep -q 'init_range:[^a-z]*0\.25' || fail "init_range was not inherited"

echo "== Rates of 0"
idle=('--set='{optimizer.{sparse,dense},tables.item.optimizer}'.lr=0')
expect_error 2 "every learning rate is 0" 2 train days.yaml --out idle "${idle[@]}"
expect_error 2 "every learning rate is 0" 3 train "${sgd[@]}" --out idle --continue-from first "${idle[@]}"
short=(days.yaml --out short --set optimizer.decay=linear --set optimizer.decay_steps=15)
expect 0 1 train "${short[@]}"
holds short/summary.json 'any(.warnings[]; startswith("the rates have decayed to 0 by step 15 of 20"))'
expect_error 2 "more steps would learn nothing" 4 train "${short[@]}" --resume --set train.epochs=2

echo "== Another meaning"
two=(days.yaml --set 'data.label=[clicked, bought]' --set 'data.dense=[price, shop]')
expect 0 2 train "${two[@]}" --out two
expect 0 1 export two --out two.safetensors
two+=(--set data.train=day-2.csv --set train.max_steps=1)
sed '/name: user/{h;d}; /name: item/G' days.yaml >swapped.yaml
next=(--out next --continue-from two)
expect_error 2 "labels of another meaning" 2 train "${two[@]}" "${next[@]}" --set 'data.label=[bought, clicked]'
expect_error 2 "labels of another meaning" 3 train "${two[@]}" "${next[@]}" --set 'data.negative=[1, yes]'
expect_error 2 "first bottom layer" 4 train "${two[@]}" "${next[@]}" --set 'data.dense=[shop, price]'
expect_error 2 "layers after the tables" 7 train swapped.yaml "${two[@]:1}" "${next[@]}"
expect_error 2 "layers after the tables" 1 train "${two[@]}" "${next[@]}" --set 'tables.item.features=[history, item]'
expect_error 2 "trained on other inputs" 2 train swapped.yaml "${two[@]:1}" --out next --init two.safetensors
expect 0 1 train "${two[@]}" "${next[@]}" --set 'data.label=[CLICKED, {column: bought, weight: 2}]' --set 'data.dense=[Price, shop]'
holds next/summary.json 'any(.warnings[]; contains("trained on")) | not'

echo "== A rule that only repeats the usual labels changes nothing, and a list stays a list"
sed 's/, list_separator: "|"//' days.yaml >unsplit.yaml
expect 0 1 train unsplit.yaml "${two[@]:1}" --out same --continue-from two --set 'data.positive=[1, yes]'
expect 0 1 train "${two[@]}" --out plain --continue-from two
same_weights same plain

echo "== Trained rows are known in a compressed part of their file, from an export too"
head -1000 day-1.csv | gzip >seen.csv.gz
expect_error 2 "was trained on before" 2 train "${two[@]}" --out seen --continue-from two --set data.eval=seen.csv.gz
expect_error 2 "was trained on before" 3 train "${two[@]}" --out seen --init two.safetensors --set data.eval=seen.csv.gz

echo "== With --allow-fresh it forgets the old meaning, and a resume remembers the warning"
still=(--set=optimizer.dense.lr=0 --set 'data.label=[bought, clicked]' --out fresh --continue-from two --allow-fresh)
expect 0 2 train "${two[@]}" "${still[@]}" --set data.eval=day-3.csv
holds fresh/summary.json '.eval.labels.bought.auc == 0.5 and .eval.labels.clicked.auc == 0.5'
expect 0 1 export fresh --out fresh.safetensors
kept=over_arch.model.0._mlp.0._linear.weight head=over_arch.model.1.weight
[ "$(tensor two.safetensors $kept)" = "$(tensor fresh.safetensors $kept)" ] || fail "a layer was lost"
[ "$(tensor two.safetensors $head)" != "$(tensor fresh.safetensors $head)" ] || fail "the old head stays"
expect 0 3 train "${two[@]}" "${still[@]}" --resume --set train.max_steps=2
holds fresh/summary.json '.warnings | map(select(contains("labels of another meaning"))) | length == 1'

echo "== Missing or foreign vocabularies"
expect 0 1 export next --out next.safetensors
tune=("${two[@]}" --out tuned --init two.safetensors)
cp next.vocabularies.safetensors two.vocabularies.safetensors
expect_error 2 "belongs to another export" 3 train "${tune[@]}"
rm two.vocabularies.safetensors
expect_error 2 "two.vocabularies.safetensors is missing" 4 train "${tune[@]}"
expect 0 1 train days.yaml --out recorded --record recording --set train.max_steps=1
expect_error 2 "which value each row of table \"user\" stands for" 2 train days.yaml --out tuned --init recording/weights.safetensors

echo "== Ids as pandas writes them on a day with an empty cell"
awk -F, -v OFS=, 'NR > 1 { $4 = $4 ".0"; $6 = $6 ".0" } 1' day-3.csv >reals.csv
for model in first.safetensors next; do
    scores $model
    expect 0 2 predict $model reals.csv --out reals-scores.csv
    same_scores $model.csv reals-scores.csv
done
expect_error 2 "zero_fraction" 1 predict next reals.csv --out reals-scores.csv --set data.zero_fraction=kept

echo "== The warnings of predict count the rows of all ranks"
{ cat day-1.csv day-1.csv day-1.csv && printf '0,no,"two\nlines",1,,1,1\n'; } >long.csv
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" predict first.safetensors long.csv --out long-scores.csv
    grep -q 'long.csv:6004: a quoted cell runs over several lines' err || fail "no warning"
done
