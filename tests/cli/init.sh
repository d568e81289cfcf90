#!/bin/bash
# shardbag init: what it makes of each column, and that its job trains as it is.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

has() {
    grep -qF -- "$1" job.yaml || fail "the job lacks: $1"
}

suggest() {
    expect 0 2 init "$@"
    mv out job.yaml
    rm -rf run
    expect 0 2 train job.yaml --out run
}

expect 0 1 synth --out clicks --samples 10000
awk -F, -v OFS=, 'NR == 1 { print "", "row", $0, "site", "stock", "zip", "\"odd: #\"\"name\n- x\""; next }
    { print NR, "r" NR, $0, "main", NR % 9 ? NR % 700 : "N/A", sprintf("%05d", NR % 300), NR % 2 ? "a" : "b" }' clicks/train.csv >wide.csv
suggest wide.csv --label Clicked
has 'Left out: "row", which is a row id'
has 'Left out: "site", which is constant'
has 'Left out: column 1, which has no name'
has 'dense: ["price", "position", "stock"]'
has 'missing: ["N/A"]'
has '{name: "history", dim: 16, min_count: 5, list_separator: "|", pooling: "mean"'
has '{name: "zip"'
has '{name: "odd: #\"name\n- x", dim: 16}'
holds run/summary.json '.eval.auc > 0.7 and (.data.train_rows - 8000 | fabs) < 120'

# Lists as pandas writes them, and amounts that only look like lists.
seq 400 | awk 'BEGIN { print "y,seen,amount,user_age" }
    { printf "%d,\"[%d, %d]\",\"%d,%03d.50\",%d\n", $1 % 2, $1 % 7, $1 % 5, $1 % 9 + 1, $1, $1 % 200 }' >pandas.csv
suggest pandas.csv --label y
has 'lists, of 7 values'
has 'mostly numbers, but not dense because of cells such as "2,001.50"'
has 'dense: ["user_age"]'

# Too few rows to hold any out. The last word of a name tells a code from a number.
cat >few.csv <<'CSV'
y,shopId,HTTP_CODE,paid,C7,hash,none,twice,twice
1,1,200,1,1,-900000000,,a,a
0,2,404,2,2,-900000000,,b,b
1,3,200,3,3,5,,a,a
CSV
suggest few.csv --label y
has 'dense: ["paid"]'
has 'Left out: "none", which is empty'
has 'Left out: column 9, which has the same name as another'
has 'epochs: 5}'

# More rows than a sample takes, with values that keep coming.
awk 'BEGIN { print "y,visitor"; for (i = 0; i < 1000001; i++) print i % 2 ",v" int(i / 2) }' >long.csv
expect 0 1 init long.csv --label y
mv out job.yaml
has 'by the first 1000000 rows'
has 'eval_fraction: 0.02'
has '{name: "visitor", dim: 16, rows: 1000000}'
has 'train: {batch_size: 4096, epochs: 1}'

# Labels of the user's own, and a file with no header.
sed '1d; s/^1/bought/; s/^0/left/; s/,/::/g' clicks/eval.csv | zstd -q >log.zst
suggest log.zst --label event --set 'data.columns=[event, user, country, history, item, category, price, position]'
has 'positive: ["bought"]'
awk -F, -v OFS=, 'NR > 1 { $1 = 3 * $1 + NR % 3 } 1' clicks/eval.csv >ratings.csv
expect_error 2 "set data.positive or data.threshold" 1 init ratings.csv --label clicked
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
