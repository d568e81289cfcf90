#!/bin/bash
# A model written as a graph, with several heads, a join and group_by, through every command.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# A session is one user's eight rows. A click depends on the user's age and country and on the item, and
# a purchase on the price. whole.csv has the joined columns too, as the scorer needs them.
awk -v OFS=, 'BEGIN {
    srand(1)
    print "user,country,history,age" >"users.csv"
    for (user = 0; user < 24; user++) {
        about[user] = user OFS user % 3 OFS user % 5 "|" user % 7 OFS 18 + user * 37 % 50
        print about[user] >"users.csv"
    }
    print "clicked,bought,session,user,item,price" >"clicks.csv"
    print "user,country,history,age,item,price" >"whole.csv"
    for (row = 0; row < 2400; row++) {
        if (row % 8 == 0) user = int(rand() * 24)
        item = int(rand() * 60)
        price = 1 + int(rand() * 20)
        clicked = rand() < 1 / (1 + exp((user * 37 % 50 - 25) / 12 + user % 3 - 1 + 2 * sin(item)))
        print clicked, (rand() * 20 > price), int(row / 8), user, item, price >"clicks.csv"
        print about[user], item, price >"whole.csv"
    }
}'

cat >job.yaml <<END
data:
  train: clicks.csv
  label: [clicked, bought]
  dense: [age, price]
  standardize: true
  list_separator: "|"
  join: [{file: users.csv, key: user}]
  group_by: session
  eval_fraction: 0.2
tables:
  - {name: country, dim: 8}
  - {name: item, dim: 8, features: [item, history], pooling: mean}
model:
  type: graph
  blocks:
    - {name: profile, type: mlp, inputs: [country, history, age], widths: [32, 8]}
    - {name: match, type: dot, inputs: [profile, item]}
    - {name: crossed, type: cross, inputs: [profile, item, price], layers: 2, rank: 4}
  heads:
    - {label: clicked, inputs: [profile, crossed, match], widths: [32]}
    - {label: bought, inputs: [crossed]}
optimizer: {sparse: {lr: 0.1, eps: 0.001}, dense: {lr: 0.02, eps: 0.001}}
train: {batch_size: 240, epochs: 4}
END

# same_heads CSV CSV: the scores of both labels agree.
same_heads() {
    same_scores "$1" "$2"
    same_scores <(cut -d, -f1 "$1") <(cut -d, -f1 "$2")
}

# Groups are found through the join and through group_by, and change the scores only by rounding.
expect 0 2 train job.yaml --out plain --dedup off --set train.max_steps=4
expect 0 1 predict plain clicks.csv --out plain.csv
expect 0 2 train job.yaml --out early --set train.max_steps=4 --record pinned
expect 0 1 export early --out early.st
expect 0 3 predict early clicks.csv --out early.csv
same_heads plain.csv early.csv

while read -r ranks sharding kernels; do
    SHARDBAG_KERNELS=$kernels expect 0 "$ranks" replay pinned --check --sharding "$sharding"
done < <(layouts 0)
expect 0 2 replay pinned --check --expand --dedup off
expect 0 2 plan job.yaml
expect 0 2 plan pinned

# A run that is stopped and resumed ends as one that was not, so both halves repeat too.
for precision in fp32 bf16; do
    train=(train job.yaml --set "model.precision=$precision" --threads 2)
    ranks=${RANK_COUNTS[-1]}
    expect 0 "$ranks" "${train[@]}" --out "$precision"
    grep -q "^training on $ranks rank.* and $precision products" err || fail "it did not tell its precision"
    holds "$precision/summary.json" ".precision == \"$precision\" and all(.eval.labels[]; .auc > 0.7)"
    expect 0 "$ranks" "${train[@]}" --out "halves-$precision" --set train.epochs=2
    expect 0 "$ranks" "${train[@]}" --out "halves-$precision" --resume
    same_weights "$precision" "halves-$precision"
done
! cmp -s {fp32,bf16}/checkpoints/*/rank-00000.safetensors || fail "bf16 changed nothing"

slow='any(.warnings[]; test("slower than fp32.*precision: auto"))'
holds fp32/summary.json "$slow | not"
if [ "$HAVE_ONEDNN" != yes ] || ! grep -qw avx512f /proc/cpuinfo; then
    holds bf16/summary.json "$slow"
fi

# This model is too small for auto to choose bf16.
expect 0 1 replay pinned --time --set model.precision=auto
holds out '.precision == "fp32"'
expect 0 1 replay pinned --time --set model.precision=bf16
holds out '.precision == "bf16"'

expect 0 2 train job.yaml --out later --continue-from early --set train.max_steps=4
expect 0 2 export later --out delta.st --since 4
expect 0 1 apply early.st delta.st --out later.st
expect 0 2 predict later clicks.csv --out later.csv
expect 0 3 predict later.st clicks.csv --out exported.csv
same_heads later.csv exported.csv
ASAN_OPTIONS=$QUICK_LEAK_CHECK "$BUILD_DIR/tests/score-rows" whole.csv early.st delta.st >scored.csv
same_heads later.csv scored.csv

expect 0 1 export bf16 --out bf16.st
expect 0 1 predict bf16 clicks.csv --out bf16.csv
"$BUILD_DIR/tests/score-rows" whole.csv bf16.st >scored.csv
paste -d, bf16.csv scored.csv |
    awk -F, 'NR > 1 && !(NF == 4 && ($1 - $3) ^ 2 + ($2 - $4) ^ 2 < 0.01 ^ 2) { exit 1 }' ||
    fail "the scorer and predict differ by more than bf16's rounding"

# The data would be refused too, if it were parsed.
echo 1,1,1,1,1,dear >>clicks.csv
faults=('s/\[country, history/[county, history/' 'bad.yaml:16: block "profile": input "county" is no feature'
    's/name: country,/name: land, features: [country],/; s/\[country, h/[land, h/' 'bad.yaml:16: block "profile": input "land" is a table'
    's/name: match,/name: matches,/' 'block "matches": nothing reads it; is the input "match" meant to?'
    's/\[32, 8\]/[32, 4]/' 'bad.yaml:17: block "match": dot needs inputs of one width')
for ((i = 0; i < ${#faults[@]}; i += 2)); do
    sed "${faults[i]}" job.yaml >bad.yaml
    for ranks in "${RANK_COUNTS[@]}"; do
        expect_error 2 "${faults[i + 1]}" "$ranks" train bad.yaml --out bad
    done
done
expect_error 2 "${faults[-1]}" 2 plan bad.yaml
sed -i '$d' clicks.csv

sed 's/\[country, history/[history/' job.yaml >unread.yaml
unread='^warning: unread.yaml:13: model: no block or head reads "country"'
expect 0 2 train unread.yaml --out unread --set train.max_steps=1
[ "$(grep -c "$unread" err)" = 1 ] || fail "not one warning of the unread table"
expect 0 1 plan unread.yaml
grep -q "$unread" err || fail "plan gave no warning"
