# Which degree? 48 points train and 12 validate. Training error always prefers the highest
# degree; the held-out points do not. The truth is a cubic.
#   valflow run configs/choose-degree.yaml
datasets:
  cubic:
    path: ../experiments/data/cubic.csv
    target: y

split:
  test: none
  validate: {strategy: holdout, size: 12}

models:
  polynomial:
    steps: [{PolynomialFeatures: {include_bias: false}}]
    estimator: LinearRegression
    grid: {polynomialfeatures__degree: {from: 1, to: 12}}

metrics: [rmse, mae]
