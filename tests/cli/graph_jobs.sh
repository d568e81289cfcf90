#!/bin/bash
# A graph in the commands that copy, compare or store its job: resumes, continued runs, deltas,
# recordings, plans and generated data.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 2
ranks=${RANK_COUNTS[-1]}
cat >graph.yaml <<'JOB'
data: {train: day-1.csv, label: [clicked, bought], dense: [price], standardize: true, list_separator: "|"}
tables:
  - {name: user, dim: 8}
  - {name: item, dim: 8, features: [item, history], pooling: mean}
model:
  type: graph
  blocks:
    - {name: 'who: "a".0', type: mlp, inputs: [user, history], widths: [16, 8]}
    - {name: what, type: mlp, inputs: [item, price], widths: [16, 8]}
    - {name: pairs, type: dot, inputs: ['who: "a".0', what]}
    - {name: mix, type: cross, inputs: [pairs, what], rank: 2}
  heads:
    - {label: bought, inputs: [what]}
    - {label: clicked, inputs: [mix, 'who: "a".0'], widths: [8]}
optimizer: {sparse: {lr: 0.1, eps: 0.001}, dense: {lr: 0.005, eps: 0.001}}
train: {batch_size: 100}
JOB
expect 0 2 train graph.yaml --out first --record pinned
expect 0 1 export first --out first.st

echo "== A resume may change the precision, and not the graph"
cp -r first resumed
resume=(train graph.yaml --out resumed --resume --set train.epochs=2)
expect_error 2 'blocks: "what": inputs: the checkpoint has' 2 "${resume[@]}" --set 'model.blocks.what.inputs=[price, item]'
expect 0 2 "${resume[@]}" --set model.precision=bf16
grep -q 'precision: the checkpoint has "fp32", and the job has "bf16"' err || fail "no warning"
expect_error 2 "only say how to read the files" 1 predict first.st day-2.csv --out scores.csv --set model.precision=bf16

echo "== An unchanged graph keeps its weights and state, whatever its blocks' names"
expect 0 2 train graph.yaml --out longer --set train.shuffle=false --set train.epochs=2
expect 0 2 train graph.yaml --out half --set train.shuffle=false
expect 0 2 train graph.yaml --out halves --set train.shuffle=false --continue-from half
same_weights longer halves

echo "== Other inputs are refused"
next=(graph.yaml --out next --set data.train=day-2.csv --set train.max_steps=1 --set optimizer.dense.lr=0)
swap=(--set 'model.blocks.0.inputs=[history, user]')
expect_error 2 'would get other inputs, from "history" on' "$ranks" train "${next[@]}" --continue-from first "${swap[@]}"
expect_error 2 'would get other inputs, from "history" on' "$ranks" train "${next[@]}" --init first.st "${swap[@]}"
expect 0 "$ranks" train "${next[@]}" --init first.st

# continues_with TENSORS SETTING...: just those weights of the first run start afresh. A delta leads there.
continues_with() {
    local name changed=
    rm -r next
    expect 0 "$ranks" train "${next[@]}" --continue-from first --allow-fresh "${@:2}"
    expect 0 1 export next --out next.st
    for name in blocks.{'who: "a".0',what}.{0,1} blocks.mix.0 heads.0.{0,1} heads.1.0; do
        [ "$(tensor first.st "$name.weight")" = "$(tensor next.st "$name.weight")" ] || changed+="$name;"
    done
    [ "$changed" = "$1" ] || fail "these started afresh: $changed"
    expect 0 1 export next --out delta.st --since 20
    expect 0 1 apply first.st delta.st --out patched.st
    cmp patched.st next.st
}

echo "== With --allow-fresh, only the layers that read them start afresh"
continues_with 'blocks.who: "a".0.0;' "${swap[@]}"
continues_with 'blocks.mix.0;heads.0.0;' --set 'model.blocks.pairs.inputs=[user, what]'
continues_with 'heads.1.0;' --set 'data.label=[clicked, {column: bought, positive: "no"}]'
[ "$(tensor next.st heads.1.0.weight | tr -d ' 0*\n')" = "" ] || fail "the output does not start at zero"

echo "== Tables may move, and a dense column keeps its scaling beside a new one"
sed -i '/name: user/{h;d}; /name: item/G' graph.yaml
continues_with '' --set 'data.dense=[shop, price]'
for run in first next; do
    tensor $run.st.vocabularies.safetensors dense.means | xargs -n 2 | tail -1 >$run.mean
done
[ -s first.mean ] || fail "no mean"
cmp first.mean next.mean || fail "price has another mean"

echo "== A ranker keeps its loss in a resume, and its gates beside a new head"
cat >ranker.yaml <<'JOB'
data: {train: day-1.csv, label: [clicked, {column: price, loss: squared}], list_separator: "|"}
tables: [{name: item, dim: 4, features: [item, history]}]
model:
  type: graph
  blocks:
    - {name: a, type: attention, query: item, keys: history, widths: [4]}
    - {name: e, type: experts, inputs: [history, item], count: 2, widths: [4]}
  heads: [{label: clicked, inputs: [e, a], widths: [4]}, {label: price, inputs: e}]
train: {batch_size: 500}
JOB
expect 0 2 train ranker.yaml --out ranker
expect 0 1 export ranker --out ranker.st
poisson=(--set data.label.1.loss=poisson)
expect_error 2 'loss: the checkpoint has "squared"' 1 train ranker.yaml --out ranker --resume "${poisson[@]}"
expect_error 2 'loss: ranker.st has "squared"' 1 train ranker.yaml --out counts --init ranker.st "${poisson[@]}"
sed -i 's/squared}/&, bought/; s/price, inputs: e}/&, {label: bought, inputs: e}/; s/keys: history/&, softmax: true/' ranker.yaml
expect 0 "$ranks" train ranker.yaml --out wider --continue-from ranker --allow-fresh --set optimizer.dense.lr=0
expect 0 1 export wider --out wider.st
changed=
for name in blocks.a.{0,1} experts.e.{0,1}.0 heads.{0,1}.{gate0,0}; do
    [ "$(tensor ranker.st "$name.weight")" = "$(tensor wider.st "$name.weight")" ] || changed+="$name;"
done
[ "$changed" = 'blocks.a.1;heads.0.0;' ] || fail "these started afresh: $changed"

echo "== A recording names the dense columns"
expect 0 "$ranks" replay pinned --check
expect 0 2 replay pinned --time --set model.precision=bf16
expect_error 2 "data.dense gives 2 inputs, and the recording has 1" 2 replay pinned --check --set 'data.dense=[shop, price]'

echo "== Generated data, and a plan without data"
expect 0 1 synth --like graph.yaml --out like --samples 2000
grep -q 'precision: "auto"' like/job.yaml || fail "not precision: auto"
expect 0 2 train like/job.yaml --out like/run
echo '{tables: [{name: a, rows: 9, dim: 4}], model: {type: graph, heads: {inputs: [a, dense]}}}' >bare.yaml
expect 0 1 plan bare.yaml --ranks 2
