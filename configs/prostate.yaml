# Out-of-sample validation: the prostate study of The Elements of Statistical Learning, on the
# book's own split. Least squares halves the error of guessing the mean. Needs the network.
#   valflow run configs/prostate.yaml
datasets:
  prostate:
    path: https://web.stanford.edu/~hastie/ElemStatLearn/datasets/prostate.data
    target: lpsa

split:
  test: none                                 # every model is scored on the held-out rows
  validate: {strategy: column, column: train, held_out: F}

models:
  mean: DummyRegressor
  least_squares: LinearRegression

metrics: [mse, rmse, mae, mape]
