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
  dense: [timestamp, age, unknown, action, adventure, animation, children, comedy, crime, documentary, drama,
          fantasy, film_noir, horror, musical, mystery, romance, sci_fi, thriller, war, western]
  dense_transform: none
  standardize: true
  join:
    - {file: u.user, key: user, separator: "|", columns: [user, age, gender, occupation, zip]}
    - file: u.item
      key: movie
      separator: "|"
      quotes: false
      columns: [movie, title, released, on_video, url, unknown, action, adventure, animation, children, comedy, crime,
                documentary, drama, fantasy, film_noir, horror, musical, mystery, romance, sci_fi, thriller, war, western]
tables:
  - &table {name: user, dim: 16, init_scale: 0.02}
  - {<<: *table, name: gender}
  - {<<: *table, name: occupation}
  - {<<: *table, name: zip}
  - {<<: *table, name: movie}
  - {<<: *table, name: released}
model: {type: dcn, precision: auto, bottom: [32, 16], top: [256, 256, 1], cross_layers: 2, dropout: 0.2}
optimizer:
  sparse: {type: adam, lr: 0.005}
  dense: {type: adam, lr: 0.005}
train: {batch_size: 1024, epochs: 50, eval_every: 40, patience: 6}
