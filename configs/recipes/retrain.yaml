extends: churn.yaml

datasets:
  churn:
    path: ${CHURN_DATA}                 # a file, or a folder of Parquet files

models: {resampled: null, lightgbm: null, xgboost: null}    # null removes a key

require:
  roc_auc: {min: 0.75}                  # a miss exits with 3 and registers nothing

tracking:
  register: churn
  alias: champion
