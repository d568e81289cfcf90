#!/bin/bash
# shardbag init: the files and labels that it takes, and that its job trains as it is.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# A few epochs show that a job trains. tests/cli/peer.sh trains suggested jobs to their end.
suggest() {
    expect 0 2 init "$@"
    mv out job.yaml
    rm -rf run
    expect 0 2 train job.yaml --out run --set train.epochs=2
}

expect 0 1 synth --out clicks --samples 10000
awk -F, -v OFS=, 'NR == 1 { print "", "row", $0, "site", "stock", "zip", "\"odd: #\"\"name\n- x\""; next }
    { print NR, "r" NR, $0, "main", NR % 9 ? NR % 700 : "N/A", sprintf("%05d", NR % 300), NR % 2 ? "a" : "b" }' clicks/train.csv >wide.csv
suggest wide.csv --label Clicked
has 'Left out: "row", which is a row id'
has 'Left out: "site", which is constant'
has 'Left out: column 1, which has no name'
grep -q 'dense: \[.*"price".*"position".*"stock"' job.yaml || fail "other dense columns"
has 'missing: ["N/A"]'
has 'features: ["item", "history"], list_separator: "|", pooling: "mean"'
has '{name: "zip"'
has '{name: "odd: #\"name\n- x", dim: '
holds run/summary.json '.eval.auc > 0.67 and (.data.train_rows - 8000 | fabs) < 120'

# Too few rows to hold any out.
cat >few.csv <<'CSV'
y,paid,none,twice,twice
1,1,,a,a
0,2,,b,b
1,3,,a,a
CSV
suggest few.csv --label y
has 'ids: "quantile"'
has 'Left out: "none", which is empty'
has 'Left out: column 5, which has the same name as another'
if grep -q eval_fraction job.yaml; then fail "it holds rows out"; fi

# Partitions, of which the first is empty and the others are more than an excerpt opens.
for part in $(seq 0 39); do
    folder=parts/day=$((part / 2))/region=r$((part % 2))
    mkdir -p "$folder"
    awk -v part="$part" 'BEGIN { for (i = 0; part && i < 20; i++) printf "{\"y\":%d,\"site\":\"s%d\"%s}\n", (i + part) % 3 == 0, i % 4,
        i == 19 ? ",\"tags\":[1,2]" : "" }' >"$folder/part.json"
done
suggest parts --label y
has 'among about 780.'
has '{name: "region"'
has 'fractions: "exact"'
grep -q 'name: "tags".*lists, of' job.yaml || fail "the late array was missed"
suggest parts/day=0 parts/day=1 --label y
has 'by all 60 rows'

# Quotes as Spark escapes them.
seq 100 | awk 'BEGIN { print "y,title" } { print ($1 % 3 == 0) "," ($1 % 5 ? "mug" : "\"a 12\\\" pan, steel\"") }' >spark.csv
suggest spark.csv --label y
has 'escape: "backslash"'

# Several labels, of which none is an input.
awk -F, -v OFS=, '{ print $0, NR == 1 ? "Next" : $1 && NR % 2 ? "bought" : "left" }' clicks/eval.csv >two.csv
suggest two.csv --label clicked --label Next
has 'label: ["clicked", {column: "Next"'
has 'positive: ["bought"], negative: ["left"]'
holds run/summary.json '.eval.labels | length == 2'
expect_error 2 "each label needs a name of its own" 1 init two.csv --label clicked --label Clicked

# Labels of the user's own, and a file with no header.
sed '1d; s/^1/bought/; s/^0/left/; s/,/::/g' clicks/eval.csv | zstd -q >log.zst
suggest log.zst --label event --set 'data.columns=[event, user, country, history, item, category, price, position]'
has 'positive: ["bought"]'
awk -F, -v OFS=, 'NR > 1 { $1 = 3 * $1 + NR % 3 } 1' clicks/eval.csv >ratings.csv
{ head -n 1 ratings.csv && sed -n 2,501p ratings.csv | tac; } >some.csv
suggest ratings.csv --label clicked --set data.threshold=3 --set data.eval=some.csv
holds run/summary.json '.eval.samples == 500'

expect_error 2 'there is no column "clickd", which the job needs; the nearest is "clicked"' 2 init wide.csv --label clickd
expect_error 2 "change this one in the job" 1 init wide.csv --label clicked --set train.epochs=2
printf 'y,a\n1,x\n0,x\n' >flat.csv
expect_error 2 "nothing to learn from" 1 init flat.csv --label y
printf 'y,a\n1,x,x\n' >ragged.csv
expect_error 2 "ragged.csv:2: the row has 3 cells" 1 init ragged.csv --label y
echo '1 0:3:1 1:9:1' >clicks.ffm
expect_error 2 "libffm" 1 init clicks.ffm --label y

# Data of a job's shape.
cat >shape.yaml <<'JOB'
data: {train: none.csv, label: "=y", dense: [age], weight: w, group_by: session, positive: good}
tables:
  - {name: seen, rows: 5000, dim: 8, ids: direct, bag_size: 2.5, distinct_bags: 0.125, list_separator: ^}
  - {name: item, dim: 8}
model: {bottom: [8], top: [16, 1]}
train: {batch_size: 128, epochs: 2}
JOB
expect 0 1 synth --like shape.yaml --out like --samples 8000
[ "$(head -1 like/train.csv)" = " =y,w,age,seen,item,session" ] || fail "another header"
expect 0 2 train like/job.yaml --out like/run --dedup on
holds like/run/summary.json '.eval.auc > 0.55 and (.dedup.features[] | select(.name == "seen")
    | (.ids / .bags - 2.5 | fabs) < 0.1 and .bags_saved > 0.8 * .bags)'
echo 'tables: [{name: seen, rows: 9, dim: 8, bag_size: 1000000}]' >long_bags.yaml
expect_error 2 "lower bag_size" 1 synth --like long_bags.yaml --out like
