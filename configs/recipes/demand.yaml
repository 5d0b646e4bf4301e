datasets:
  demand:
    path: ../../experiments/data/demand.csv
    target: units
    time: date                          # training rows always come first
    features: [date, promotion]         # the date gives a trend, seasons and weekdays

split:                                  # forecast 14 days, from data that is 2 days old
  test: {strategy: rolling, folds: 1, horizon: 14d, gap: 2d}
  validate: {strategy: rolling, folds: 6, horizon: 14d, gap: 2d}

models:
  ridge:
    estimator: Ridge
    grid: {alpha: [1, 100]}
  forest:
    estimator: RandomForestRegressor
    params: {n_estimators: 20}

metrics: [mae, mase, wape]
