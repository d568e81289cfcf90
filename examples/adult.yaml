# UCI's Adult: whether a person in the census earns over $50K.
# Get adult.data and adult.test from https://doi.org/10.24432/C5XW20. They may be compressed.
#   mpirun shardbag train examples/adult.yaml --out run --set data.folder=$PWD/adult
data:
  train: adult.data*
  test: adult.test*
  eval_fraction: 0.1
  columns: [age, workclass, fnlwgt, education, education_num, marital_status, occupation, relationship, race, sex,
            capital_gain, capital_loss, hours_per_week, native_country, income]
  missing: ["?"]
  label: income
  positive: [">50K", ">50K."]
  negative: ["<=50K", "<=50K."]
  dense: [age, education_num, capital_gain, capital_loss, hours_per_week]
  standardize: true
tables:
  - &table {name: workclass, dim: 8, min_count: 3}
  - {<<: *table, name: education}
  - {<<: *table, name: marital_status}
  - {<<: *table, name: occupation}
  - {<<: *table, name: relationship}
  - {<<: *table, name: race}
  - {<<: *table, name: sex}
  - {<<: *table, name: native_country}
  - {<<: *table, name: capital_gain}
  - {<<: *table, name: capital_loss}
model: {type: dcn, precision: auto, bottom: [32, 16], top: [64, 32, 1], cross_layers: 1, dropout: 0.2}
train: {batch_size: 256, epochs: 20, patience: 3}
