#!/bin/bash
# Agreement with TorchRec's results, and accuracy on real data. Skipped without SHARDBAG_CASES.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

if [ ! -d "${SHARDBAG_CASES:-}/cases/good" ]; then
    echo "SHARDBAG_CASES does not name a folder with cases/ and data/"
    exit 77
fi

round=0
for recording in "$SHARDBAG_CASES"/cases/good/*; do
    flags=(--check)
    if grep -q '^model:' "$recording/job.yaml"; then flags+=(--model); fi
    for dedup in on off; do
        expect 0 3 replay "$recording" "${flags[@]}" --expand --dedup "$dedup"
    done
    while read -r ranks sharding kernels; do
        SHARDBAG_KERNELS=$kernels expect 0 "$ranks" replay "$recording" "${flags[@]}" --sharding "$sharding"
    done < <(layouts "$round")
    round=$((round + 1))
done

for recording in "$SHARDBAG_CASES"/cases/refused/*; do
    for ranks in 1 3; do
        expect_error 2 'step-0001.part-0001.safetensors: key "' "$ranks" replay "$recording"
    done
done

# reports NAME FILTER: ./out is what TorchRec reports of the batch NAME, after FILTER.
reports() {
    holds "$SHARDBAG_CASES/cases/batches/expected.json" ".[\"$1\"] | $2 == \$ours[0]" --slurpfile ours out
}
for batch in "$SHARDBAG_CASES"/cases/batches/*.safetensors; do
    name=$(basename "$batch" .safetensors)
    expect 0 1 batch "$batch" --full
    reports "$name" 'del(.with_keys_c_a_d)'
    expect 0 1 batch "$batch" --full --keys c,a,d --out permuted.safetensors
    reports "$name" .with_keys_c_a_d
    expect 0 1 batch permuted.safetensors --full
    reports "$name" .with_keys_c_a_d
done

mlperf=(plan "$SHARDBAG_CASES/jobs/mlperf.yaml" --memory-per-rank 16GiB --json)
expect 0 1 "${mlperf[@]}" --ranks 16
holds out 'all(.ranks[]; .bytes <= 16 * 1024 * 1024 * 1024) and ([.ranks[].bytes] | add) > 209e9'
expect 0 1 "${mlperf[@]}" --ranks 1024 --nodes 128
expect_error 2 "does not fit" 1 "${mlperf[@]}" --ranks 8

# reaches DATA AUC
reaches() {
    for layout in "1 auto" "2 row_wise" "3 auto"; do
        rm -rf run
        expect 0 "${layout% *}" train "$SHARDBAG_CASES/data/$1/job.yaml" --out run --sharding "${layout#* }"
        jq .eval.auc run/summary.json | tee -a "$1.auc"
    done
    holds "$1.auc" "min >= $2 and max - min <= 0.005" --slurp
}
reaches coupon 0.78
reaches criteo 0.745

# suggests FILE LABEL FILTER [OPTION...]: init and then train, with no edit, give a summary that passes FILTER.
suggests() {
    expect 0 1 init "$SHARDBAG_CASES/data/$1" --label "$2"
    mv out suggested.yaml
    rm -rf run
    expect 0 2 train suggested.yaml --out run "${@:4}"
    holds run/summary.json "$3"
}
suggests coupon/train.csv Y '.eval.auc >= 0.78'

# The AUC on a few thousand held-out rows varies by 0.02 with the choice of them, so a fixed file judges.
suggests criteo/train.tsv.gz label '.test.auc >= 0.74' --set "data.test=$SHARDBAG_CASES/data/criteo/eval.tsv.gz"

suggests shapes/avazu.csv click '.eval.auc >= 0'
suggests shapes/criteo_header.csv label '.eval.auc >= 0'
suggests shapes/terabyte_day0_1k.tsv.gz label '.eval.auc >= 0'

# Taobao's sample has four clicks. None is held out, so it has no AUC.
suggests shapes/taobao.csv clk '.eval.samples > 0 and .eval.logloss > 0'
if [ "$HAVE_DUCKDB" = yes ]; then
    suggests shapes/taobao.parquet clk '.eval.samples > 0 and .eval.logloss > 0'
    suggests shapes/criteo_spark.parquet clicked '.eval.auc >= 0'
fi

expect 0 2 train "$SOURCE_DIR/examples/adult.yaml" --out adult --set "data.folder=$SHARDBAG_CASES/data/adult"
holds adult/summary.json '.test.samples == 16281 and .test.error_rate < 0.15'
