#!/bin/bash
# Pieces, buckets, times, weights and lists of numbers, through every command that stores or repeats them.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# write_day DAY: the label follows the odometer's last digits, and the weight of tag 1. Prices rise each day.
write_day() {
    awk -v day="$1" 'BEGIN {
        srand(day)
        print "y,user,odometer,price,visits,vector,time,item,history,tags"
        for (row = 0; row < 1500; row++) {
            if (row % 3 == 0) user = sprintf("u%d,%.1f", rand() * 20, 5e11 + (small = rand() * 1000))
            weight = int(rand() * 9 + 1) / 5
            printf "%d,%s,%.2f,%d,[%.2f %.2f],%d,i%d,i%d\002i%d\0020,1:%s|%d:0.5\n", (small > 300 && small < 800) != (weight > 1.5),
                user, day * 100 * rand(), day * 50 * rand(), rand(), rand(), 1704067200 + day * 86400 + row * 57,
                rand() * 9, rand() * 9, rand() * 9, weight, 2 + rand() * 3
        }
    }' >"day-$1.csv"
}
write_day 1
write_day 9
cat >job.yaml <<'END'
data:
  train: day-1.csv
  eval: day-9.csv
  label: y
  dense: [odometer, {column: price, pieces: 3}, {column: visits, transform: none}, {column: vector, size: 2}]
  dense_transform: quantile
  dense_pieces: 10
  standardize: true
tables:
  - {name: hour, dim: 4, features: time, ids: hour}
  - {name: bucket, dim: 4, features: price, ids: quantile, rows: 4}
  - {name: item, dim: 4, features: [item, history], list_separator: "\x02", missing: 0, pooling: mean}
  - {name: tags, dim: 4, list_separator: "|", weight_separator: ":", init_scale: 0.5}
model:
  type: graph
  blocks: [{name: wear, type: mlp, inputs: [odometer], widths: [16]}]
  heads: [{inputs: [wear, dense, time, price, item, history, tags], widths: [32]}]
optimizer: {sparse: {lr: 0.05, eps: 0.001}, dense: {lr: 0.02, eps: 0.001}}
train: {batch_size: 50, epochs: 6}
END

codebook() {
    local all=("$1"/checkpoints/step-*/vocabularies.safetensors)
    echo "${all[-1]}"
}

expect 0 1 train job.yaml --out run --record recorded
holds run/summary.json '.eval.auc > 0.97'
[ "$(tensor "$(codebook run)" dense.edges -tf8 -v | wc -w)" = 15 ] || fail "not 11 and 4 edges"
expect 0 3 replay recorded --check

for ranks in "${RANK_COUNTS[@]}"; do
    expect 0 "$ranks" train job.yaml --out "short-$ranks" --set train.max_steps=4 --set data.eval=null --set data.cache=run/cache
    for name in dense.edges bucket.bounds; do
        cmp <(tensor "$(codebook run)" $name) <(tensor "$(codebook "short-$ranks")" $name) || fail "other $name"
    done
done

# The scorer meets each user's cells thrice in a row, and a value far out of range in the last row.
{ head -n 200 day-9.csv && echo "1,u1,inf,-1e300,1e30,[1e30 -1e30],0,i1,,1"; } >rows.csv
expect 0 3 predict run rows.csv --out run.csv
expect 0 1 export run --out model.st
grep -qa '"format_version":"3"' model.st || fail "not of version 3"
expect 0 2 predict model.st rows.csv --out export.csv
same_scores run.csv export.csv
"$BUILD_DIR/tests/score-rows" rows.csv model.st >scorer.csv
same_scores run.csv scorer.csv
expect_error 2 "weight_separator" 1 predict model.st rows.csv --out none.csv --set tables.tags.weight_separator=null

# A continued run keeps the edges and the scaling, and widens the limits to its own rows.
later=(--continue-from run --set data.train=day-9.csv --set data.eval=null --set train.max_steps=3)
expect 0 2 train job.yaml --out later "${later[@]}"
for name in dense.{edges,means,scales} bucket.bounds; do
    cmp <(tensor "$(codebook run)" "$name") <(tensor "$(codebook later)" "$name") || fail "$name was not kept"
done
highest_visits() {
    tensor "$(codebook "$1")" dense.highs -tf4 -v -w4 | awk 'NR == 14 { print int($1) }'
}
(($(highest_visits run) == 5 && $(highest_visits later) > 50)) || fail "the limits did not widen"
expect 0 1 export later --out later.st
expect 0 2 export later --out delta.st --since 180
expect 0 1 apply model.st delta.st --out patched.st
cmp {later,patched}.st.vocabularies.safetensors
expect_error 2 'block "wear" would get other inputs' 1 train job.yaml --out none "${later[@]}" --set data.dense_pieces=9
expect_error 2 "another number of buckets" 1 train job.yaml --out none "${later[@]}" --set tables.bucket.rows=5
expect_error 2 '"odometer": dense_pieces' 1 train job.yaml --out none --init model.st --set data.dense_pieces=9

sed 's/eval: day-9.csv/eval_fraction: 0.2\n  split_by: day\n  eval_group: user/' job.yaml >split.yaml
expect 0 1 synth --out like --like split.yaml --samples 500
[ "$(head -n 1 like/train.csv)" = y,odometer,price,visits,vector,time,item,history,tags,user,day ] || fail "other columns"
expect 0 2 train like/job.yaml --out like/run --set train.epochs=1
holds like/run/summary.json '.eval.group_auc > 0'
