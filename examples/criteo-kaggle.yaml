# Criteo's Kaggle Display Advertising Challenge: 45.8 million rows.
# Get dac.tar.gz from https://ailab.criteo.com/ressources/ and unpack it. Its test.txt has no labels.
#   mpirun shardbag train examples/criteo-kaggle.yaml --out run --set data.folder=$PWD/dac
data:
  format: criteo
  train: train.txt
  eval_fraction: 0.1
  standardize: true
tables:
  - &table {name: C1, dim: 16, min_count: 10}
  - {<<: *table, name: C2}
  - {<<: *table, name: C3}
  - {<<: *table, name: C4}
  - {<<: *table, name: C5}
  - {<<: *table, name: C6}
  - {<<: *table, name: C7}
  - {<<: *table, name: C8}
  - {<<: *table, name: C9}
  - {<<: *table, name: C10}
  - {<<: *table, name: C11}
  - {<<: *table, name: C12}
  - {<<: *table, name: C13}
  - {<<: *table, name: C14}
  - {<<: *table, name: C15}
  - {<<: *table, name: C16}
  - {<<: *table, name: C17}
  - {<<: *table, name: C18}
  - {<<: *table, name: C19}
  - {<<: *table, name: C20}
  - {<<: *table, name: C21}
  - {<<: *table, name: C22}
  - {<<: *table, name: C23}
  - {<<: *table, name: C24}
  - {<<: *table, name: C25}
  - {<<: *table, name: C26}
model: {type: dcn, precision: auto, bottom: [256, 64], top: [512, 256, 1], cross_layers: 2}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.02}
  dense: {type: adam, lr: 0.001}
  warmup_steps: 200
  decay: linear
train: {batch_size: 4096, epochs: 1, eval_every: 2000}
