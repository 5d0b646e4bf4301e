# How heavy is a penguin? Real measurements, with numbers, categories and a few gaps.
#   valflow run configs/quickstart.yaml
datasets:
  penguins:
    path: ../experiments/data/penguins.csv
    target: body_mass_g
    segments: [species]                      # also report the scores of each species

split:
  test: {strategy: holdout, size: 0.2}       # set aside, for the chosen candidate alone
  validate: {strategy: kfold, folds: 5}      # the folds that choose it

models:                                      # gaps, scaling and categories are handled in each fold
  ridge:
    estimator: Ridge
    grid: {alpha: [0.1, 1, 10, 100]}
  neighbours:
    estimator: KNeighborsRegressor
    grid: {n_neighbors: [1, 3, 10, 30]}
  tree:
    estimator: DecisionTreeRegressor
    grid: {max_depth: [1, 2, 4, 8]}
  forest:
    estimator: RandomForestRegressor
    params: {n_estimators: 50}
    grid: {min_samples_leaf: [1, 5, 20]}

metrics: [rmse, mae, r2]                     # the first one chooses
refit: all                                   # then the chosen one is trained on every row
