# Avazu's Click-Through Rate Prediction: 40.4 million rows.
# Get train.gz from https://www.kaggle.com/c/avazu-ctr-prediction/data. Its test.gz has no labels.
#   mpirun shardbag train examples/avazu.yaml --out run --set data.folder=$PWD/avazu
data:
  train: train.gz
  eval_fraction: 0.1
  label: click
tables:
  - &table {name: hour, dim: 16, min_count: 2}
  - {<<: *table, name: C1}
  - {<<: *table, name: banner_pos}
  - {<<: *table, name: site_id}
  - {<<: *table, name: site_domain}
  - {<<: *table, name: site_category}
  - {<<: *table, name: app_id}
  - {<<: *table, name: app_domain}
  - {<<: *table, name: app_category}
  - {<<: *table, name: device_id}
  - {<<: *table, name: device_ip}
  - {<<: *table, name: device_model}
  - {<<: *table, name: device_type}
  - {<<: *table, name: device_conn_type}
  - {<<: *table, name: C14}
  - {<<: *table, name: C15}
  - {<<: *table, name: C16}
  - {<<: *table, name: C17}
  - {<<: *table, name: C18}
  - {<<: *table, name: C19}
  - {<<: *table, name: C20}
  - {<<: *table, name: C21}
model: {type: dcn, precision: auto, top: [512, 256, 1], cross_layers: 2}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.02}
  dense: {type: adam, lr: 0.001}
  warmup_steps: 200
  decay: linear
train: {batch_size: 4096, epochs: 1, eval_every: 2000}
