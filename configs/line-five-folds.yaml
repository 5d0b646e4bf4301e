# Cross-validation: each fold fits its own line, and each row is scored once.
# The truth is y = 2x + 3 with noise of standard deviation 2.
#   valflow run configs/line-five-folds.yaml
datasets:
  line:
    path: ../experiments/data/line.csv
    target: y

split:
  test: none
  validate: {strategy: kfold, folds: 5}

preprocess: none                             # unscaled, so the coefficient is the slope

models:
  line: LinearRegression

metrics: [rmse, mae, r2]
