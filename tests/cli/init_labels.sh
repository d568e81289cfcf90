#!/bin/bash
# What shardbag init makes of each kind of label, its flags for graphs, and that those jobs train as they are.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# rows COUNT HEADER STATEMENTS: the statements print row i, of a user and an item. Their `fit` is from 0 to 1.
rows() {
    echo "$2"
    awk -v OFS=, -v n="$1" "$(<"$SOURCE_DIR/tests/support/rows.awk")
        BEGIN { for (i = 0; i < n; i++) { u = roll(30); v = roll(40); fit = (u % 5 + v % 7) / 10; $3 } }"
}

suggest() {
    expect 0 1 init "$@"
    mv out job.yaml
    mv err warnings
}

trains() {
    rm -rf run
    expect 0 1 train job.yaml --out run --set train.epochs=3
}

# label NAME KEYS: the label has just those keys, beside its name and weight.
label() {
    local keys
    keys=$(sed -n "/^  label: /s/.*name: \"$1\", weight: 1.0\(, \)\?\([^}]*\)}.*/\2/p" job.yaml)
    [ "$keys" = "$2" ] || fail "label $1 has $keys, not $2" "$(cat job.yaml)"
}

# leaks COLUMN...: just those are left out for giving a label away.
leaks() {
    [ "$(sed -n 's/.*column "\(.*\)" is left out: it gives the label.*/\1/p' warnings | xargs)" = "$*" ] ||
        fail "other leaks than: $*" "$(cat warnings)"
}

rows 2000 stars,cents,shares,rate,vote,clicked,bought,seconds,carted,flagged,user,item '
    y = unit() < 0.1 + 0.8 * fit; wait = -log(unit())
    print i % 50 ? int(3 * fit + 2 * unit()) + 1 : "NA", int(1e6 * (fit + unit() / 4)), int(4 * fit ^ 2 * wait), fit * (1 + unit()) / 2,
        int(1.5 * fit + 1.5 * unit()) - 1, y, y ? unit() < fit : "", y * int(1 + 300 * fit * wait), y && unit() < 0.5, unit() < fit ? 1 : "", "u" u, "v" v' >kinds.csv
labels=(--label={stars,cents,shares,rate,vote,clicked,bought,seconds,carted,flagged})
suggest kinds.csv "${labels[@]}" --experts
for name in stars cents vote seconds; do label "$name" 'loss: "squared"'; done
for name in rate clicked carted; do label "$name" ''; done
label shares 'loss: "poisson"'
label bought 'given: "clicked"'
label flagged 'empty: "0"'
has 'missing: ["NA"]'
has 'best_by: rmse'
has '# Label "carted" is above 0 only where "clicked" is positive'
has 'give init --set data.label.stars.threshold=N'
has 'type: "cross", inputs: ["user", "item"]'
has 'type: "experts"'
[ "$(grep -o 'label "[a-z]*"' warnings | xargs)" = "label vote label flagged" ] || fail "other warnings" "$(cat warnings)"
trains
holds run/summary.json '[.eval.labels[]] | length == 10 and all(.auc > 0.55 or .rmse < 0.97 * .baseline_rmse)'

# The user's word counts.
suggest kinds.csv "${labels[@]}" --set=data.label.{stars.threshold=4,shares.loss=squared,seconds.given=clicked,bought.empty=0}
label stars 'threshold: 4.0'
label shares 'loss: "squared"'
label seconds 'loss: "squared", given: "clicked"'
label bought 'empty: "0"'
has 'best_by: logloss'
expect_error 2 'kinds.csv:2: column "cents"' 1 init kinds.csv --label cents --set data.label.cents.loss=logistic

# A slip does not make amounts of clicks, and a cell that is no number is named.
sed '7s/^\(\([^,]*,\)\{5\}\)[01]/\111/; 8s/^\(\([^,]*,\)\{5\}\)[01]/\12/; 9s/,/,$/' kinds.csv >slips.csv
expect_error 2 'slips.csv:7: column "clicked": "11"' 1 init slips.csv --label clicked
expect_error 2 'slips.csv:9: column "cents": "$' 1 init slips.csv --label cents
printf 'y,a\n€1,x\n€2,x\n€3,z\n' >euros.csv
expect_error 2 '"€1" is not a number' 1 init euros.csv --label y
printf 'y,a\n,x\n,z\n' >blank.csv
expect_error 2 'no row has the label "y"' 1 init blank.csv --label y

# Leaks tell the amount or are cut from it. Strong inputs, and those that part two clusters, stay.
rows 2000 price,cents,inverse,is_dear,kind,estimate,item '
    price = 1000 * (v % 2) + 100 * (fit + unit())
    print price, int(price * 100), 1 / (1 + price), (price > 90 && price < 1000) + 2 * (price > 1000), v % 2 ? "car" : "bicycle", price + 30 * unit(), "v" v' >prices.csv
suggest prices.csv --label price
leaks cents inverse is_dear
has "dropout: 0.1"
rows 2000 stars,word,liked,blurred,item '
    stars = int(3 * fit + 2 * unit()) + 1; print stars, "s" stars * 3 % 5, (stars >= 4), stars + unit() / 5, "v" v' >stars.csv
suggest stars.csv --label stars
leaks word liked blurred
has "dropout: 0.3"
rows 2000 seconds,bytes,item 'y = unit() < fit / 2; print y * (1 + roll(500)), y * (1 + roll(9999)), "v" v' >plays.csv
suggest plays.csv --label seconds
leaks bytes

# A log, with columns that have the names of a history and of a block.
rows 2000 user,item,stars,time,history,crossed '
    print u, v, int(3 * fit + 2 * unit()) + 1, 1.7e9 + i * 600, unit(), "c" roll(3)' >log.csv
suggest log.csv --label stars
has 'give init --history USER,ITEM --attention'
suggest log.csv --label stars --history User,item --attention
has 'history: [{name: "history_", of: "item", by: "user", time: "time", length: 50}]'
has 'type: "attention", query: ["item"], keys: ["history_"]'
trains
holds run/summary.json '.eval.rmse < 0.85 * .eval.baseline_rmse'
expect_error 2 'there is no input column "stars"' 1 init log.csv --label stars --history user,stars
expect_error 2 "needs the time of each row" 1 init kinds.csv --label cents --history user,item
expect_error 2 "takes two columns" 1 init log.csv --label stars --history item
expect_error 2 "--attention needs a history" 1 init log.csv --label stars --attention

# Data of the shape of such a job.
cat >shape.yaml <<'JOB'
data:
  train: none.csv
  label: [{column: seconds, loss: squared, given: clicked}, clicked]
  history: {name: seen, of: item, by: user, time: time, length: 3}
tables: [{name: item, dim: 4, features: [item, seen]}, {name: kind, dim: 4, features: [kind, kinds], bag_size: 1.5}]
model:
  type: graph
  blocks: [{name: interest, type: attention, query: [item, kind], keys: [kinds, seen], widths: [8]}]
  heads: [{label: clicked, inputs: [interest]}, {label: seconds, inputs: [interest]}]
JOB
expect 0 1 synth --like shape.yaml --out like --samples 500
expect_error 2 "seconds.loss=squares" 1 train shape.yaml --out bad --set data.label.seconds.loss=squares
grep -q poisson err || fail "the setting did not reach the label"
expect 0 1 train like/job.yaml --out like/run
holds like/run/summary.json '.eval | .rmse > 0 and .labelled_samples < .samples'
