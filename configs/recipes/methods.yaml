datasets:
  wine: {path: "sklearn:wine", target: target, task: classification}
  cancer: {path: "sklearn:breast_cancer", target: target, task: classification}
  diabetes:
    path: "sklearn:diabetes"
    target: target
    task: regression
    metrics: [mae]                      # this dataset's own

split:
  test: none
  validate: {strategy: kfold, folds: 5, repeats: 2}

models:
  linear:
    estimator: {classification: LogisticRegression, regression: Ridge}
  neighbours:
    estimator: {classification: KNeighborsClassifier, regression: KNeighborsRegressor}
    params: {n_neighbors: 15}
  tree:
    estimator: {classification: DecisionTreeClassifier, regression: DecisionTreeRegressor}
    params: {max_depth: 3}

refit: none                             # the comparison is the result
