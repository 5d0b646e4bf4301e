# One row in ten is positive, so always saying "no" is 90% accurate and finds nobody.
# Its precision is undefined: it never calls a row positive.
#   valflow run configs/rare-positives.yaml
datasets:
  screening:
    path: ../experiments/data/screening.csv
    target: ill

split:
  test: none
  validate: {strategy: holdout, size: 0.2, repeats: 50}

models:
  always_no:
    estimator: DummyClassifier
    params: {strategy: constant, constant: "no"}
  always_yes:
    estimator: DummyClassifier
    params: {strategy: constant, constant: "yes"}
  coin_flip:
    estimator: DummyClassifier
    params: {strategy: uniform}
  logistic:                                  # the only one that reads the data
    estimator: LogisticRegression
    params: {class_weight: balanced}

metrics: [f1, accuracy, precision, recall, specificity, balanced_accuracy]
