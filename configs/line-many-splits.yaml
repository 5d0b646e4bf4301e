# The same line under 200 random 80/20 splits. The report's histogram shows how far the score
# of any one split can stray.
#   valflow run configs/line-many-splits.yaml
extends: line-five-folds.yaml

split:
  validate: {strategy: holdout, size: 0.2, repeats: 200}
