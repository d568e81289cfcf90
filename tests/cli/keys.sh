#!/bin/bash
# The keys of attention reach the model alike in every plan, in a replay, and in the scorer.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# A user has four rows in turn, and a history of weighted items, with their kinds beside it. Some are empty,
# and one is long. `copy` repeats the history.
awk -v OFS=, 'BEGIN {
    srand(1)
    print "clicked,item,kind,history,kinds,copy"
    for (user = 0; user < 60; user++) {
        history = kinds = ""
        for (i = user == 7 ? 2000 : user % 5; i > 0; i--) {
            item = int(rand() * 50)
            history = history item ":" (1 + i % 3) / 4 (i > 1 ? "|" : "")
            kinds = kinds item % 3 (i > 1 ? "|" : "")
        }
        for (row = 0; row < 4; row++) {
            item = int(rand() * 50)
            print (rand() < (1 + item % 3) / 4), item, item % 3, history, kinds, history
        }
    }
}' >clicks.csv

# Two tables read the history, and the head also pools it.
cat >job.yaml <<END
data: {train: clicks.csv, label: clicked, list_separator: "|"}
tables:
  - {name: item, dim: 6, features: [item, history, copy], weight_separator: ":", pooling: mean}
  - {name: seen, dim: 4, features: [item, history, copy], weight_separator: ":", ids: keyed, rows: 4096, min_count: 3}
  - {name: kind, dim: 2, features: [kind, kinds], rows: 3, ids: direct}
model:
  type: graph
  blocks: [{name: interest, type: attention, query: [item, kind], keys: [history, kinds], widths: [8], softmax: true}]
  heads: [{inputs: [item, interest, history], widths: [8]}]
optimizer: {sparse: {lr: 0.1, eps: 0.001}, dense: {lr: 0.02, eps: 0.001}}
train: {batch_size: 60, shuffle: false}
END

# The graph pools a key as its table pools the copy. Deduplication and the plan change only the rounding.
ranks=${RANK_COUNTS[-1]}
sed 's/interest, history\]/interest, copy]/' job.yaml >copy.yaml
expect 0 1 train copy.yaml --out copied --dedup off --record pinned
expect 0 "$ranks" train job.yaml --out early --sharding column_wise
expect 0 1 predict copied clicks.csv --out copied.csv
expect 0 1 predict early clicks.csv --out early.csv
same_scores copied.csv early.csv

# Without a separator, a whole history would silently be one id.
cat >unsplit.yaml <<END
data: {train: clicks.csv, label: clicked, lists: [history]}
tables: [{name: item, dim: 2, features: [item, history, kinds]}]
model:
  type: graph
  blocks: [{name: a, type: attention, query: item, keys: history, widths: 2},
           {name: b, type: attention, query: item, keys: kinds, widths: 2}]
  heads: [{inputs: [a, b]}]
END
expect 0 1 train unsplit.yaml --out unsplit
[ "$(grep -o '"[a-z]*" is a key of attention' err)" = '"kinds" is a key of attention' ] || fail "not one warning of a key"

expect_error 2 'cannot hold the mean of "history"' 1 train job.yaml --out refused --record refused.rec
while read -r count sharding kernels; do
    SHARDBAG_KERNELS=$kernels expect 0 "$count" replay pinned --check --sharding "${sharding/data_parallel/auto}"
done < <(layouts 0)
expect 0 1 plan pinned
[ "$(grep -c 'unpooled, for attention$' out)" = 3 ] || fail "the plan does not mark the three keys"

# Keys that run side by side are shuffled as one.
awk -F, -v OFS=, 'NR > 1 { $2 += 50 } 1' clicks.csv >other.csv
expect 0 2 eval early other.csv --importance --json
holds out '.importance | INDEX(.column) | .history.change == .kinds.change and .kinds.change.log_loss != 0'

expect 0 1 export early --out early.st --dtype int8
expect 0 2 train job.yaml --out later --continue-from early
expect 0 1 export later --out delta.st --dtype int8 --since 4
expect 0 1 export later --out later.st --dtype int8
expect 0 1 predict later.st clicks.csv --out exported.csv
ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/score-rows" clicks.csv early.st delta.st >scored.csv
same_scores exported.csv scored.csv

expect 0 1 export later --out exact.st
expect 0 2 predict later clicks.csv --out later.csv
"$BUILD_DIR/tests/score-rows" clicks.csv exact.st >scored.csv
same_scores later.csv scored.csv
