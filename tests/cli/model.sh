#!/bin/bash
# shardbag predict and export, and train --init.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 5000
train=(train clicks/job.yaml --set tables.user.dtype=bf16)
expect 0 3 "${train[@]}" --out run --sharding column_wise

# The probabilities, beside the labels that were kept, give the run's own log loss.
expect 0 1 predict run clicks/eval.csv --out labelled.csv --keep clicked,user
[ "$(head -n 1 labelled.csv)" = clicked,user,probability ] || fail "another header"
loss=$(awk -F, 'NR > 1 { sum -= log($1 ? $3 : 1 - $3) } END { printf "%.9f", sum / (NR - 1) }' labelled.csv)
holds run/summary.json ".eval.logloss - $loss | fabs < 1e-6"

expect 0 1 predict run clicks/train.csv --out labelled.csv --keep clicked,user
cut -d, -f2- clicks/train.csv | gzip >unlabelled.csv.gz
for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" predict run unlabelled.csv.gz --out scores.csv --keep user --sharding "${SHARDINGS[ranks % 5]}"
    same_scores labelled.csv scores.csv
    [ "$(cut -d, -f1 scores.csv)" = "$(cut -d, -f2 labelled.csv)" ] || fail "another order"
done

# Kept cells stay text.
columns=$(head -n 1 clicks/train.csv) row=$(sed -n 2p clicks/train.csv)
printf '%s\n' "id,$columns" "\"a,\"\"b\"\"\",$row" ",${row//[^,]/}" "=1+1,$row" "-5,$row" >odd.csv
ASAN_OPTIONS=$LEAK_CHECK expect 0 2 predict run odd.csv --out scores.csv --keep id
[ "$(sed 's/,[^,]*$//' scores.csv | paste -sd ' ')" = "id \"a,\"\"b\"\"\" '=1+1 -5" ] || fail "cells were changed"
grep -q '^warning: 1 kept cell' err || fail "no word of the apostrophe"
grep -q '^warning: odd.csv:3: the output has no row' err || fail "no word of the empty row"
expect 0 1 predict run odd.csv --out scores.csv --keep id --verbatim
grep -q '^=1+1,' scores.csv || fail "not verbatim"
echo "$columns" >empty.csv
expect 0 2 predict run empty.csv --out empty-scores.csv
[ "$(cat empty-scores.csv)" = probability ] || fail "not just a header"

cp scores.csv before.csv
sed '4500s/$/,surplus/' clicks/train.csv >bad.csv
expect_error 2 "bad.csv:4500: the row has" 3 predict run bad.csv --out scores.csv
cmp before.csv scores.csv || fail "a failure touched the output"
[ ! -e scores.csv.partial ] || fail "a failure left its draft"
expect_error 2 'no column "uid"' 2 predict run odd.csv --out scores.csv --keep uid
sed '1s/^id,/probability,/' odd.csv >scored.csv
expect_error 2 'column "probability" appears twice' 1 predict run scored.csv --out scores.csv --keep probability
expect_error 2 "would replace the data" 2 predict run odd.csv --out ./odd.csv
expect_error 2 "clicks: has no checkpoint" 2 predict clicks odd.csv --out scores.csv
expect_error 2 "predict needs a data file" 1 predict run --out scores.csv

# Criteo's test file has no label.
awk 'BEGIN { for (row = 0; row < 50; row++) { printf "%d", row % 2
    for (i = 1; i < 40; i++) printf "\t%d", row * i % 7; print "" } }' >criteo.tsv
cut -f2- criteo.tsv >test.tsv
echo '{data: {train: criteo.tsv, format: criteo}, tables: [{name: C1, dim: 4}], model: {bottom: [4], top: [1]}}' >criteo.yaml
expect 0 1 train criteo.yaml --out criteo
expect 0 1 predict criteo criteo.tsv --out with.csv
expect 0 1 predict criteo test.tsv --out without.csv
cmp with.csv without.csv || fail "the missing label shifted the cells"

# An export is the same from any ranks. With rates of zero, a run that starts from it has its scores, even
# from rows in another order, which would have given other vocabularies.
expect 0 1 export run --out model.safetensors
ASAN_OPTIONS=$LEAK_CHECK expect 0 2 export run --out other.safetensors
cmp model.safetensors other.safetensors || fail "the ranks changed the export"
{ echo "$columns" && tail -n +2 clicks/train.csv | tac; } >clicks/reversed.csv
still=(train clicks/job.yaml --set optimizer.sparse.lr=0 --set optimizer.dense.lr=0 --set data.train=reversed.csv)
expect 0 3 "${still[@]}" --out copy --init model.safetensors --set train.max_steps=1
expect 0 2 "${still[@]}" --out copy --init model.safetensors --set train.max_steps=2 --resume
expect 0 1 predict copy clicks/train.csv --out copy.csv
same_scores labelled.csv copy.csv

expect_error 2 'item.weight" has shape [1000, 16]' 2 "${still[@]}" --out wrong --init model.safetensors --set tables.item.rows=2000
expect_error 2 "none.safetensors: cannot open" 2 "${still[@]}" --out wrong --init none.safetensors
expect_error 2 'tables: "item": pooling' 1 "${still[@]}" --out wrong --init model.safetensors --set tables.item.pooling=sum
expect_error 1 "cannot write" 2 export run --out none/model.safetensors
