datasets:
  churn:
    path: ../../experiments/data/churn.csv
    target: outcome
    positive: left
    segments: [contract]                # also score each kind of contract

metrics:
  - {name: cost, costs: {fp: 10, fn: 60}}   # a wasted offer; a lost customer
  - roc_auc
  - recall

models:
  logistic:
    estimator: LogisticRegression
    threshold: {metric: cost}           # tuned on training rows
  resampled:
    estimator: LogisticRegression
    steps: [imblearn.over_sampling.SMOTE]   # changes training rows only
  lightgbm:
    estimator: lightgbm.LGBMClassifier
    preprocess: none                    # it reads categories and gaps itself
    params: {n_estimators: 500, num_leaves: 4}
    early_stopping: {rounds: 10, size: 0.2}
    threshold: {metric: cost}
  xgboost:
    estimator: xgboost.XGBClassifier
    preprocess: none
    params: {n_estimators: 500, max_depth: 2, scale_pos_weight: 6}
    early_stopping: {rounds: 10, size: 0.2}
