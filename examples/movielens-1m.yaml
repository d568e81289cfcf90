# MovieLens-1M, from GroupLens: unpack https://files.grouplens.org/datasets/movielens/ml-1m.zip
#   mpirun shardbag train examples/movielens-1m.yaml --out run --set data.folder=$PWD/ml-1m
# The protocol is that of RecBole's benchmark, whose DCN-V2 has a test AUC of 0.8998:
# ratings of 3 are dropped, 4 and 5 are positive, and the rest is split 80/10/10 at random.
data:
  train: ratings.dat
  separator: "::"
  columns: [user, movie, rating, timestamp]
  label: rating
  threshold: 4
  drop_labels: [3]
  eval_fraction: 0.1
  test_fraction: 0.1
  dense: [timestamp]
  dense_transform: quantile
  dense_pieces: 32
  join:
    - {file: users.dat, key: user, separator: "::", columns: [user, gender, age, occupation, zip]}
    - {file: movies.dat, key: movie, separator: "::", columns: [movie, title, genres], quotes: false}
tables:
  - &table {name: user, dim: 16}
  - {<<: *table, name: gender}
  - {<<: *table, name: age}
  - {<<: *table, name: occupation}
  - {<<: *table, name: zip}
  - {<<: *table, name: movie, min_count: 2}
  - {<<: *table, name: title, min_count: 2, list_separator: " ", pooling: mean}   # the year is its last word
  - {<<: *table, name: genres, list_separator: "|", pooling: mean}
model: {type: dcn, precision: auto, bottom: [32], top: [256, 1], cross_layers: 2, cross_rank: 64, dropout: 0.3}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.3, eps: 0.001}
  dense: {type: adam, lr: 0.005, weight_decay: 0.15}
  averaging: 0.5
train: {batch_size: 2048, epochs: 50, eval_every: 140, patience: 4}
