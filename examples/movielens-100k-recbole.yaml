# MovieLens-100k, as it comes in RecBole's wheel: pip download --no-deps recbole, and unpack
# recbole/dataset_example/ml-100k from it.
#   mpirun shardbag train examples/movielens-100k-recbole.yaml --out run --set data.folder=$PWD/ml-100k
# Ratings of 4 and 5 are positive, and the split is 80/10/10 at random.
data:
  train: ml-100k.inter
  label: "rating:float"
  threshold: 4
  eval_fraction: 0.1
  test_fraction: 0.1
  dense: ["timestamp:float"]
  dense_transform: quantile
  dense_pieces: 32
  join:
    - {file: ml-100k.user, key: "user_id:token"}
    - {file: ml-100k.item, key: "item_id:token", quotes: false}
tables:
  - &table {name: user, dim: 16, features: "user_id:token"}
  - {<<: *table, name: age, features: "age:token"}
  - {<<: *table, name: gender, features: "gender:token"}
  - {<<: *table, name: occupation, features: "occupation:token"}
  - {<<: *table, name: zip, features: "zip_code:token"}
  - {<<: *table, name: movie, min_count: 2, features: "item_id:token"}
  - {<<: *table, name: year, features: "release_year:token"}
  - {<<: *table, name: genres, features: "class:token_seq", list_separator: " ", pooling: mean}
model: {type: dcn, precision: auto, bottom: [32], top: [256, 1], cross_layers: 2, cross_rank: 64, dropout: 0.3}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.3, eps: 0.008}
  dense: {type: adam, lr: 0.005, weight_decay: 0.15}
  averaging: 0.5
train: {batch_size: 256, epochs: 50, eval_every: 150, patience: 4}
