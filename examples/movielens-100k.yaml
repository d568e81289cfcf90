# MovieLens-100k, from GroupLens: unpack https://files.grouplens.org/datasets/movielens/ml-100k.zip
#   mpirun shardbag train examples/movielens-100k.yaml --out run --set data.folder=$PWD/ml-100k
# Ratings of 4 and 5 are positive, and the split is 80/10/10 at random.
data:
  train: u.data
  columns: [user, movie, rating, timestamp]
  label: rating
  threshold: 4
  eval_fraction: 0.1
  test_fraction: 0.1
  dense: [{column: timestamp, pieces: 32}, {column: age, pieces: 8}, unknown, action, adventure, animation, children, comedy,
          crime, documentary, drama, fantasy, film_noir, horror, musical, mystery, romance, sci_fi, thriller, war, western]
  dense_transform: none
  join:
    - {file: u.user, key: user, separator: "|", columns: [user, age, gender, occupation, zip]}
    - file: u.item
      key: movie
      separator: "|"
      quotes: false
      columns: [movie, title, released, on_video, url, unknown, action, adventure, animation, children, comedy, crime,
                documentary, drama, fantasy, film_noir, horror, musical, mystery, romance, sci_fi, thriller, war, western]
tables:
  - &table {name: user, dim: 16}
  - {<<: *table, name: gender}
  - {<<: *table, name: occupation}
  - {<<: *table, name: zip}
  - {<<: *table, name: movie, min_count: 2}
  - {<<: *table, name: released}
model: {type: dcn, precision: auto, bottom: [32], top: [256, 1], cross_layers: 2, cross_rank: 64, dropout: 0.3}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.3, eps: 0.008}
  dense: {type: adam, lr: 0.005, weight_decay: 0.15}
  averaging: 0.5
train: {batch_size: 256, epochs: 50, eval_every: 150, patience: 4}
