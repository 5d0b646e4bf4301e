# The same table twice: for a model that is too stiff, and for one that is short of rows.
datasets:
  stiff:
    path: ../experiments/data/hills.csv
    target: height
    models: {plane: LinearRegression}
  flexible:
    path: ../experiments/data/hills.csv
    target: height
    models: {tree: DecisionTreeRegressor}

split: {test: none, validate: {strategy: kfold, folds: 10}}
metrics: [rmse]
explain: [learning_curve]
