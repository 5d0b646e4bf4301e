datasets:
  houses:
    path: ../../experiments/data/houses.csv
    target: price
    derive: {import: house_features.add}    # house_features.py, beside this file
    where: {sale: [market]}             # other sales are neither fitted nor scored
    train_where: {area: {max: 250}}     # mansions are scored, but not fitted
    features: [area, age, district]

preprocess:
  numeric: [StandardScaler]
  columns:
    district: [TargetEncoder]
    area: [{FunctionTransformer: {func: {import: numpy.log}, feature_names_out: one-to-one}}]

models:
  linear:
    estimator: LinearRegression
    target_transform: log               # scores and predictions stay in money
    grid:
      features: [[area], [area, age, district]]
  stack:
    estimator: StackingRegressor
    target_transform: log
    params:
      estimators:
        line: LinearRegression
        tree: {estimator: DecisionTreeRegressor, params: {min_samples_leaf: 10}}

metrics: [rmsle, mae]
explain: [importance]
prediction_interval: 0.9                # a factor to each side, as the target is logged
