#!/bin/bash
# Starting vectors from files, and frozen tables.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2
awk 'BEGIN { for (id = 0; id < 700; id++) { printf "u%d", id; for (i = 0; i < 8; i++) printf " %.3f", sin(id * 12.9898 + 1) / (i + 1); print "" } }' >glove.txt
{ echo user,a,b,c,d,e,f,g,h && tr ' ' , <glove.txt; } >columns.csv
{ echo 'Vector;ID' && sed -E 's/^(\S+) (.*)/[\2];\1/' glove.txt; } >lists.csv
frozen=(days.yaml --set tables.user.frozen=true --set data.eval=day-2.csv)

# scores NAME RANKS SETTING...
scores() {
    expect 0 "$2" train "${frozen[@]}" --out "$1" "${@:3}"
    expect 0 1 predict "$1" day-1.csv --out "$1.scores"
}

scores none 1
scores columns 1 --set tables.user.vectors=columns.csv
holds columns/summary.json ".eval.auc > $(jq .eval.auc none/summary.json) + 0.05"
scores glove 3 --set 'tables.user.vectors={file: glove.txt, header: false, separator: " "}' --sharding column_wise
same_scores columns.scores glove.scores
sed '1s/^user//' columns.csv >index.csv
scores index 2 --set tables.user.vectors=index.csv
same_scores columns.scores index.scores
scores lists 4 --set 'tables.user.vectors={file: lists.csv, key: id}' --set=tables.user.{ids=keyed,rows=5000} --sharding row_wise
same_scores columns.scores lists.scores
holds lists/summary.json '.keyed[0].rows == 700'

# A frozen table does not change. When its vocabulary grows, only the new rows take vectors.
expect 0 2 train "${frozen[@]}" --out next --continue-from columns --set data.train=day-2.csv --set tables.user.vectors=columns.csv \
    --set=tables.{item,shop}.frozen=true --set data.eval=null
expect 0 1 export next --out delta.st --since 20
new_rows=$(jq -s 'map([.tables[].shards | map(.rows[1]) | max] | add) | .[1] - .[0]' columns/plan.json next/plan.json)
grep -q "^wrote the $new_rows rows" out || fail "not just the $new_rows new rows"

expect_error 2 'table "user" is keyed and frozen' 1 train "${frozen[@]}" --out empty --set=tables.user.{ids=keyed,rows=300}

# Vectors displace no trained row of a full table.
full=(days.yaml --set=tables.user.{ids=keyed,rows=300})
expect 0 2 train "${full[@]}" --out full
expect 0 2 train "${full[@]}" --out still-full --continue-from full --set tables.user.vectors=columns.csv --set=train.{max_steps=1,batch_size=1}
holds still-full/summary.json '.keyed[0].displaced <= 1'

# By row number, from a tensor of another model.
tensor=sparse_arch.embedding_bag_collection.embedding_bags.shop.weight
expect 0 1 export columns --out model.safetensors
expect 0 3 train days.yaml --out copied --set "tables.shop.vectors={file: model.safetensors, tensor: $tensor}" \
    --set tables.shop.frozen=true --set train.seed=9 --sharding row_wise
expect 0 1 export copied --out copied.safetensors
bytes_of() {
    local length begin end
    length=$(od -An -tu8 -N 8 "$1")
    read -r begin end < <(head -c $((8 + length)) "$1" | tail -c +9 | jq -r --arg name "$tensor" '.[$name].data_offsets | @tsv')
    od -An -j $((8 + length + begin)) -N $((end - begin)) "$1"
}
cmp <(bytes_of model.safetensors) <(bytes_of copied.safetensors)

refuses() {
    expect_error 2 "$1" 3 train days.yaml --out refused --set "tables.user.vectors=$2" "${@:3}"
}
sed '4s/,[^,]*$/,NaN/' columns.csv >bad.csv
refuses 'bad.csv:4: column "h"' bad.csv
sed '4p' columns.csv >bad.csv
refuses 'bad.csv:5: id "u2" has a vector already' bad.csv
refuses 'has 8 columns beside the id, and the dim is 9' columns.csv --set tables.user.dim=9
refuses 'the vector has 8 numbers' '{file: lists.csv, key: id}' --set tables.user.dim=9
sed '4s/^u2/2.000000000000000000e+18/' columns.csv >bad.csv
refuses 'is written as a real' bad.csv
sed '2,$s/^u/user-/' columns.csv >bad.csv
refuses 'none of its 700 ids' bad.csv
refuses 'no such file' missing.csv
refuses 'header: false' glove.txt
refuses 'no room' columns.csv --set=tables.user.{ids=keyed,rows=600}
refuses 'a tensor has no ids' model.safetensors
refuses 'has several tensors' model.safetensors --set tables.user.rows=9
