# Criteo's Terabyte Click Logs: 24 days and 4.4 billion rows. The cache takes about 700 GB.
# Get day_0.gz to day_23.gz from https://ailab.criteo.com/download-criteo-1tb-click-logs-dataset/
#   mpirun shardbag train examples/criteo-terabyte.yaml --out run --set data.folder=$PWD/criteo
# A compressed file is parsed by one rank, so it takes 24 ranks to parse all days at once.
# The model has the layers of MLPerf's DLRMv2. The tables are hashed, and take 34 GB.
data:
  format: criteo
  train: ["day_[0-9].gz", "day_1[0-9].gz", "day_2[0-2].gz"]
  eval: day_23.gz
tables:
  - {name: C1, rows: 10000000, dim: 128}
  - {name: C2, rows: 200000, dim: 128}
  - {name: C3, rows: 200000, dim: 128}
  - {name: C4, rows: 200000, dim: 128}
  - {name: C5, rows: 200000, dim: 128}
  - {name: C6, rows: 20000, dim: 128}
  - {name: C7, rows: 200000, dim: 128}
  - {name: C8, rows: 20000, dim: 128}
  - {name: C9, rows: 20000, dim: 128}
  - {name: C10, rows: 10000000, dim: 128}
  - {name: C11, rows: 10000000, dim: 128}
  - {name: C12, rows: 2000000, dim: 128}
  - {name: C13, rows: 20000, dim: 128}
  - {name: C14, rows: 20000, dim: 128}
  - {name: C15, rows: 200000, dim: 128}
  - {name: C16, rows: 20000, dim: 128}
  - {name: C17, rows: 20000, dim: 128}
  - {name: C18, rows: 20000, dim: 128}
  - {name: C19, rows: 20000, dim: 128}
  - {name: C20, rows: 10000000, dim: 128}
  - {name: C21, rows: 10000000, dim: 128}
  - {name: C22, rows: 10000000, dim: 128}
  - {name: C23, rows: 2000000, dim: 128}
  - {name: C24, rows: 200000, dim: 128}
  - {name: C25, rows: 20000, dim: 128}
  - {name: C26, rows: 20000, dim: 128}
model: {type: dcn, precision: auto, bottom: [512, 256, 128], top: [1024, 1024, 512, 256, 1], cross_layers: 3, cross_rank: 512}
optimizer:
  sparse: {type: rowwise_adagrad, lr: 0.005}
  dense: {type: adagrad, lr: 0.005}
train: {batch_size: 65536, epochs: 1}
