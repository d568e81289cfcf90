#!/bin/bash
# Writing to a cluster's file system, as mock_fs.c models it.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"
write_days 2

# Folders that exist are no error, whatever mkdir says, and nor are files that are leased out.
WRAPPER=$(mock_fs MKDIR=EACCES LEASES=1) expect 0 2 train days.yaml --out a/b/run --set train.max_steps=3
for error in EPERM EROFS; do
    WRAPPER=$(mock_fs MKDIR=$error) expect 0 1 synth --out a/b --samples 10
done

# Ranks on several clients of NFS write the same bytes as on one machine.
nfs=$(mock_fs NFS=1 PATH=.partial-)
expect 0 1 export a/b/run --out local.st --dtype int8
WRAPPER=$nfs expect 0 3 export a/b/run --out nfs.st --dtype int8
cmp {local,nfs}.st
cmp {local,nfs}.st.vocabularies.safetensors
expect 0 1 export a/b/run --out local-delta.st --since 2
WRAPPER=$nfs expect 0 2 export a/b/run --out nfs-delta.st --since 2
cmp {local,nfs}-delta.st

# So many tensors that the ranks pass on the ends of their ranges more than once.
{
    echo 'data: {train: day-1.csv, label: clicked}'
    echo 'model: {type: dcn, top: [2, 1], cross_layers: 1, cross_rank: 1}'
    echo 'train: {batch_size: 10, max_steps: 1}'
    echo tables:
    seq -f '- {name: t%.0f, dim: 3, rows: 9, ids: direct, features: [shop]}' 300
} >many.yaml
expect 0 1 train many.yaml --out many
expect 0 1 export many --out local-many.st --dtype int8
WRAPPER=$nfs expect 0 2 export many --out nfs-many.st --dtype int8
cmp {local,nfs}-many.st
expect 0 1 predict nfs-many.st day-2.csv --out many.csv

expect 0 3 predict local.st day-2.csv --out local.csv
WRAPPER=$nfs expect 0 3 predict local.st day-2.csv --out nfs.csv
cmp {local,nfs}.csv

recorded=(--set train.max_steps=2 --set=tables.{user,item}.sharding=row_wise)
WRAPPER=$nfs expect 0 3 train days.yaml --out second --record recording "${recorded[@]}"
expect 0 2 replay recording --check

read -ra client <<<"$nfs"
launch 3 "$BUILD_DIR/tests/saved-tables" save local-tables.st >out
launch 3 "${client[@]}" "$BUILD_DIR/tests/saved-tables" save nfs-tables.st >out
cmp {local,nfs}-tables.st

# This file has 20 MB, and 300,000 of its rows are cut into strips of columns.
launch 4 "${client[@]}" MOCK_LOG="$PWD/calls" "$BUILD_DIR/tests/rank-tests" "joint files"
writes=$(grep -c '^write ' calls)
((writes < 100)) || fail "it took $writes writes"
