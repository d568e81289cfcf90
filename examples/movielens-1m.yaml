# MovieLens-1M, from GroupLens: unpack https://files.grouplens.org/datasets/movielens/ml-1m.zip
#   mpirun shardbag train examples/movielens-1m.yaml --out run --set data.folder=$PWD/ml-1m
# The protocol and the model are those of RecBole's benchmark, whose DCN-V2 has a test AUC of 0.8998:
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
  dense_transform: none
  standardize: true
  join:
    - {file: users.dat, key: user, separator: "::", columns: [user, gender, age, occupation, zip]}
    - {file: movies.dat, key: movie, separator: "::", columns: [movie, title, genres], quotes: false}
tables:
  - &table {name: user, dim: 16, init_scale: 0.02}
  - {<<: *table, name: gender}
  - {<<: *table, name: age}
  - {<<: *table, name: occupation}
  - {<<: *table, name: zip}
  - {<<: *table, name: movie}
  - {<<: *table, name: title, list_separator: " ", pooling: mean}   # the year is its last word
  - {<<: *table, name: genres, list_separator: "|", pooling: mean}
model: {type: dcn, precision: auto, bottom: [32, 16], top: [256, 256, 1], cross_layers: 2, dropout: 0.2}
optimizer:
  sparse: {type: adam, lr: 0.005}
  dense: {type: adam, lr: 0.005}
train: {batch_size: 4096, epochs: 50, eval_every: 50, patience: 10}
