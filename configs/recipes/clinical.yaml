datasets:
  visits:
    path: ../../experiments/data/visits.csv
    target: readmitted
    group: patient                      # no split parts a patient's visits
    segments: [hospital, sex]

split:
  test: {strategy: column, column: hospital}    # each hospital in turn
  validate: {strategy: kfold, folds: 3}         # chooses among the others' patients

models:
  logistic: LogisticRegression
  svm:
    estimator: LinearSVC
    calibrate: sigmoid                  # probabilities, learned on other patients

metrics: [roc_auc, brier, sensitivity, specificity, ppv, npv, calibration_slope, calibration_intercept]
