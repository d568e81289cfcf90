#!/bin/bash
# eval gives train's own figures from a run or an export, changes nothing, and finds the columns that matter.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# agrees FILE FILE: the two documents have the same keys and texts, and numbers within 1e-6.
agrees() {
    # shellcheck disable=SC2016 # for jq
    holds "$1" '[paths] == ($other[0] | [paths]) and ([[.. | scalars], [$other[0] | .. | scalars]] | transpose |
        all(.[0] == .[1] or (.[0] - .[1] | fabs) < 1e-6))' --slurpfile other "$2"
}
metrics_only='del(.dropped_rows, .bad_rows, .importance, .warnings, .format_version)'

# The rows are sorted by user, and a user fills more than a batch. Clicks follow from the user, the price and the
# item's kind, which is joined. "bought" follows from the tags alone. Every tenth row has no session.
awk 'function draw() { seed = seed * 48271 % 2147483647; return seed / 2147483647 }
    BEGIN {
        seed = 19
        print "item,kind,shelf" >"items.csv"
        for (item = 0; item < 40; item++) print item ",k" item % 2 ",0" >"items.csv"
        for (day = 1; day <= 2; day++) {
            file = "day-" day ".csv"
            print "clicked,bought,user,item,price,tags,flat,session,weight" >file
            for (row = 0; row < 1203; row++) {
                user = int(row / 201); item = int(draw() * 40); price = int(draw() * 4); tag = int(draw() * 2)
                logit = 3 * (user % 2) + 2 * (item % 2) + price - 4
                print (draw() < 1 / (1 + exp(-logit))) "," tag ",u" user "," item "," price ",t" tag "|x,same," \
                    (row % 10 ? "s" row % 97 : "") "," 1 + row % 3 >file
            }
        }
    }'
cat >job.yaml <<END
data:
  {train: day-1.csv, eval: day-2.csv, label: [clicked, bought], weight: weight, dense: [price, shelf], standardize: true,
   list_separator: "|", join: [{file: items.csv, key: item}]}
tables:
  - {name: user, dim: 4}
  - {name: again, dim: 4, features: [USER, price]}
  - {name: rest, dim: 4, features: [kind, tags, flat]}
model: {type: dcn, bottom: [4], top: [8, 2], cross_layers: 1}
optimizer: {sparse: {lr: 0.1}, dense: {lr: 0.02}}
train: {batch_size: 100, epochs: 4}
END
grouped=(--set data.eval_group=session --set data.eval_top=3)
expect 0 2 train job.yaml --out run "${grouped[@]}" --set train.eval_every=epoch
grep -q '^eval of bought at step 13: .*, group AUC .*, NDCG@3 .*, recall@3 ' err || fail "the progress lacks the groups"
grep -q '^eval of clicked: of 97 groups, group AUC ' out || fail "the summary lacks the groups"
holds run/summary.json '.eval | .groups == 97 and .ungrouped_samples == 121 and .top == 3 and .labels.bought.ndcg == 1 and
    (.calibration_bins | map(.weight) | add) == 2406'
holds run/metrics.jsonl '.[-1].eval.labels.clicked.group_auc > 0.7' --slurp
jq .eval run/summary.json >trained.json
expect 0 1 export run --out model.safetensors

echo "== Train's figures, and the same importance, on any ranks; nothing is left behind"
mkdir tmp
list_files() { find run tmp ./*.csv model.* -mindepth 0 ! -name tmp -printf '%p %s %T@\n' | sort; }
list_files >before
models=(run model.safetensors)
for ranks in "${RANK_COUNTS[@]}"; do
    WRAPPER="env TMPDIR=$PWD/tmp" expect 0 "$ranks" eval "${models[ranks % 2]}" day-2.csv --json --importance
    jq "$metrics_only | del(.. | .calibration_bins?)" out >found.json
    jq 'del(.. | .calibration_bins?)' trained.json >wanted.json
    agrees found.json wanted.json
    jq '.importance | map({(.column): .labels}) | add' --sort-keys out >changes.json
    [ -e first-changes.json ] || cp changes.json first-changes.json
    agrees changes.json first-changes.json
done
list_files | diff before - || fail "eval has changed files"

echo "== Importance"
holds out '.warnings == [] and (.importance | map(.column) | .[0] == "user" and sort == ["flat", "kind", "price", "shelf", "tags", "user"])'
holds changes.json '[.user, .kind, .price | .clicked.change] | all(.auc < -0.03 and .logloss > 0.05)'
holds changes.json '.tags.bought.change.auc < -0.4 and .tags.clicked.change.auc > -0.01 and .user.bought.change.auc == 0'
holds changes.json '[.flat, .shelf | .. | numbers] | all(fabs < 1e-6)'
expect 0 1 eval run day-2.csv --importance --seed 1 --json
holds out ".importance[0].change.logloss != $(jq .user.clicked.change.logloss changes.json)"

echo "== A model whose only column is shuffled knows nothing, though three inputs read it"
cat >lone.yaml <<END
data: {train: day-1.csv, label: clicked, dense: [price]}
tables: [{name: price, dim: 2}, {name: again, dim: 2, features: [price], rows: 4, ids: direct}]
model: {type: dcn, bottom: [2], top: [4, 1], cross_layers: 1}
optimizer: {sparse: {lr: 0.1}, dense: {lr: 0.02}}
train: {batch_size: 50, epochs: 3}
END
expect 0 1 train lone.yaml --out lone
awk 'BEGIN { print "clicked,price"; for (i = 0; i < 4000; i++) print (i >= 2000) "," 3 * (i >= 2000) }' >sorted.csv
expect 0 3 eval lone sorted.csv --importance --json
holds out '.auc == 1 and (.importance | length == 1 and (.[0].change.auc + 0.5 | fabs) < 0.03)'

echo "== Several files and a folder, with groups that the job does not have"
mkdir parts
head -n 600 day-2.csv >first.csv
sed 2,600d day-2.csv | gzip >parts/rest.csv.gz
expect 0 2 eval lone first.csv parts "${grouped[@]}" --json --cache kept
jq 'del(.calibration_bins)' out >found.json
expect 0 1 eval lone day-2.csv "${grouped[@]}" --json
jq 'del(.calibration_bins)' out >wanted.json
agrees found.json wanted.json
holds out '.samples == 1203 and .groups == 97'
expect 0 1 eval lone first.csv --importance "${grouped[@]}" --cache kept
! grep -q '^parsed' err || fail "the cache is not used"
grep -q '^eval: AUC 0\.[0-9]*, log loss 0\.[0-9]* on 599 samples$' out || fail "no metrics for people"
grep -qE '^ +-0\.[0-9]+ +\+0\.[0-9]+ +-0\.[0-9]+  price$' out || fail "no importance for people"

echo "== One checkpoint, and without the job's groups"
expect 0 2 train job.yaml --out steps "${grouped[@]}" --set train.best_by=ndcg --set train.epochs=2 \
    --set train.eval_every=epoch --set train.checkpoint_every=epoch
expect 0 2 eval steps/checkpoints/step-000000000013 day-2.csv --json --set=data.eval_{group,top}=null
holds out ".step == 13 and .ndcg == null and (.logloss - $(jq --slurp '.[0].eval.logloss' steps/metrics.jsonl) | fabs) < 1e-6"

echo "== Trained rows, in another file and under another group"
head -n 1000 day-1.csv >seen.csv
expect 0 2 eval model.safetensors seen.csv --set data.eval_group=user --json
holds out '.warnings | length == 1 and (.[0] | test("^seen.csv: .* trained on"))'

echo "== The released formats, against the log loss of their stored scores"
for format in format-1 format-2 graph-1; do
    fixture=$SOURCE_DIR/tests/fixtures/$format
    loss=$(paste -d, "$fixture"/{clicks,scores}.csv | awk -F, 'NR > 1 { sum -= log($1 ? $(NF - 1) : 1 - $(NF - 1)) } END { printf "%.9f", sum / (NR - 1) }')
    for model in run model.safetensors; do
        expect 0 1 eval "$fixture/$model" "$fixture/clicks.csv" --json
        holds out "(.logloss - $loss | fabs) < 1e-6"
    done
done

echo "== Refusals"
grep -v ^1 day-2.csv >negative.csv
expect_error 2 "all labels to evaluate on are negative" 2 eval run negative.csv
head -n 1 day-2.csv >empty.csv
expect_error 2 "empty.csv: has no rows" 2 eval run empty.csv
expect_error 2 'visit' 2 eval run day-2.csv --set data.eval_group=visit
expect_error 2 "parts/cache: the output would be among the data" 1 eval run parts --cache parts/cache
expect_error 2 "absent.csv: " 2 eval run absent.csv
WRAPPER="$(mock_fs FAIL=write ERROR=ENOSPC PATH=tmp/shardbag-) TMPDIR=$PWD/tmp" \
    expect_error 1 "No space left on device; eval parses the data into a temporary folder, so set TMPDIR" 2 eval run day-2.csv

# Each rank works in a folder of its own, where a relative TMPDIR is another, as on another node.
mkdir -p node-{0,1}/tmp
# shellcheck disable=SC2016 # for each rank's own shell
echo 'cd "node-${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" && TMPDIR=tmp exec "$@"' >on-node
WRAPPER="bash on-node" expect_error 2 "rank 1 does not see this temporary folder" 2 eval ../run ../day-2.csv
WRAPPER="bash on-node" expect 0 2 eval ../run ../day-2.csv --cache ../kept
[ -z "$(find tmp node-*/tmp -name 'shardbag-*')" ] || fail "a temporary folder is left"

echo "== Equal rows tie, whatever else is in their batches"
awk 'BEGIN { srand(1); print "y,a,b,c"
    for (i = 0; i < 3040; i++) print (rand() < 0.5) "," int(rand() * 2) "," int(rand() * 3) "," (i < 2000 ? int(rand() * 200) : i % 3) }' >few.csv
echo 'data: {train: few.csv, label: y}
tables: [{name: a, dim: 64}, {name: b, dim: 64}, {name: c, dim: 64}]
model: {type: dcn, top: [64, 1]}' >few.yaml
expect 0 1 train few.yaml --out few
expect 0 1 export few --out few.safetensors
for ranks in "${RANK_COUNTS[@]}"; do
    for model in few few.safetensors; do
        expect 0 "$ranks" predict "$model" few.csv --out few-scores.csv --keep a,b,c
        [ "$(sort -u few-scores.csv | wc -l)" = "$(cut -d, -f2- few.csv | sort -u | wc -l)" ] || fail "equal rows differ"
    done
done
