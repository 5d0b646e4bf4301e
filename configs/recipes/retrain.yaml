extends: churn.yaml

datasets:
  churn:
    path: ${CHURN_DATA}                 # a file, or a folder of Parquet files

split:
  test: {strategy: hash, column: customer, size: 0.3}   # once a test row, always a test row

models: {resampled: null, lightgbm: null, xgboost: null}    # null removes a key
select: {metric: roc_auc}

require:
  roc_auc: {min: 0.6}                   # a miss exits with 3 and registers nothing

tracking:
  register: churn
  alias: champion
