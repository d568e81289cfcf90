#!/bin/bash
# data.history through checkpoints, exports and the scorer. tests/ranks/histories.c has the lists themselves.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# Three days of a log, and the last again with its histories as lists. Every third item has no kind.
awk 'function latest(user, of_kinds,    i, text, item) {
    for (i = seen[user] > 4 ? seen[user] - 4 : 0; i < seen[user]; i++) {
        item = past[user, i]
        text = text "|" (of_kinds ? kind[item] : item)
    }
    return substr(text, 2)
}
BEGIN {
    srand(1)
    print "item,kind" >"items.csv"
    for (item = 0; item < 12; item++) print item "," (kind[item] = item % 3 ? "k" (item > 10) : "") >"items.csv"
    print "clicked,item,kind,history,kinds" >"lists.csv"
    for (time = 0; time < 450; time++) {
        day = "day-" int(time / 150) + 1 ".csv"
        if (time % 150 == 0) print "clicked,user,item,time" >day
        user = int(rand() ^ 3 * 40); item = int(rand() * 12); clicked = rand() < 0.6
        print clicked ",u" user "," item "," time >day
        if (time >= 300) print clicked "," item "," kind[item] "," latest(user, 0) "," latest(user, 1) >"lists.csv"
        if (clicked) past[user, seen[user]++ + 0] = item
    }
}'
# The scorer skips a cell that repeats the one above, which it must not do for just one of the keys.
awk -F, '$5 == kinds && $4 != items { found = 1 } { items = $4; kinds = $5 } END { exit !found }' lists.csv
cut -d, -f1,2,4,5 lists.csv >lists-to-join.csv
cat >job.yaml <<END
data:
  train: day-1.csv
  label: clicked
  join: {file: items.csv, key: item}
  history:
    - {of: item, by: user, time: time, length: 4, given: clicked}
    - {name: kinds, of: kind, by: user, time: time, length: 4, given: clicked}
tables:
  - {name: item, dim: 4, features: [item, history], init_scale: 1}
  - {name: kind, dim: 4, features: [kind, kinds], init_scale: 1}
model:
  type: graph
  blocks: [{name: interest, type: attention, query: [item, kind], keys: [history, kinds], widths: [4]}]
  heads: [{inputs: [interest, item]}]
train: {batch_size: 32}
END

echo "== A continued run, and its resume, see the earlier runs' rows"
expect 0 1 train job.yaml --out monday
tuesday=(job.yaml --set data.train=day-2.csv --continue-from monday)
expect 0 1 train "${tuesday[@]}" --out stated --set data.earlier=day-1.csv
expect 75 1 train "${tuesday[@]}" --out tuesday --time-limit 0.001s
expect_error 2 "trained on other data" 1 train "${tuesday[@]}" --out tuesday --resume --set 'data.earlier=[]'
expect_error 2 "length" 1 train "${tuesday[@]}" --out tuesday --resume --set=data.history.{0,1}.length=5
expect 0 1 train "${tuesday[@]}" --out tuesday --resume
same_weights stated tuesday

echo "== A log gives the scores that its lists do"
expect 0 1 export tuesday --out model.safetensors
expect 0 1 predict tuesday lists-to-join.csv --out wanted.csv
expect 0 3 predict tuesday day-3.csv --out scores.csv
same_scores wanted.csv scores.csv
awk -F, -v OFS=, 'NR > 1 && split($4, ids, "|") == 4 { $4 = "11|" $4; $5 = "k1|" $5 } 1' lists.csv >longer.csv
cmp -s lists.csv longer.csv && fail "no list is longer than the job's length"
"$BUILD_DIR/tests/score-rows" longer.csv model.safetensors >scores.csv
same_scores wanted.csv scores.csv
cp day-2.csv copy.csv
expect 0 1 predict model.safetensors copy.csv day-3.csv --out both.csv
sed 2,151d both.csv >scores.csv
same_scores wanted.csv scores.csv
expect 0 1 eval tuesday lists-to-join.csv
mv out wanted.txt
expect 0 2 eval tuesday day-3.csv
cmp out wanted.txt || fail "the log has other metrics than its lists"

echo "== Histories are never empty in silence"
cut -d, -f2- day-3.csv >unlabelled.csv
expect 0 1 predict tuesday unlabelled.csv --out scores.csv
grep -q "unlabelled.csv: lacks a label" err || fail "no warning of the missing label"
cut -d, -f3 day-3.csv >bare.csv
expect_error 2 'there is no column "history"' 1 predict tuesday bare.csv --out scores.csv
expect 0 1 train job.yaml --out both --set 'data.train=[copy.csv, day-3.csv]'
sed -i 2d copy.csv
expect 0 1 predict both day-3.csv --out scores.csv
grep -q "copy.csv: is new or has changed" err || fail "no warning of the changed file"
cp day-2.csv copy.csv
cp day-3.csv day-2.csv
expect_error 2 "has changed or is gone" 2 predict tuesday day-3.csv --out scores.csv
expect_error 2 "has changed or is gone" 1 predict model.safetensors day-3.csv --out scores.csv
expect_error 2 "under data.earlier" 1 train job.yaml --out wednesday --continue-from tuesday --set data.train=day-2.csv
expect 0 1 predict tuesday day-3.csv --out scores.csv --set data.train=copy.csv
same_scores wanted.csv scores.csv
