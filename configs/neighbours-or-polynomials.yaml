# Two families on one noisy wave. In each, training error falls as the model grows more
# flexible, while validation error falls and then rises: one neighbour is perfect only in training.
#   valflow run configs/neighbours-or-polynomials.yaml
datasets:
  wave:
    path: ../experiments/data/wave.csv
    target: y

split:
  test: none
  validate: {strategy: kfold, folds: 5, repeats: 4}

models:
  polynomial:
    steps: [{PolynomialFeatures: {include_bias: false}}]
    estimator: LinearRegression
    grid: {polynomialfeatures__degree: {from: 1, to: 10}}
  neighbours:
    estimator: KNeighborsRegressor
    grid: {n_neighbors: [1, 2, 3, 5, 8, 12, 20, 30]}

metrics: [rmse, mae]
