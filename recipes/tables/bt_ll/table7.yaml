title: Five folds of patients, pooled
set: {data.split.folds: 5}
tested: {positives: 292, negatives: 781}
estimator: pooled
columns: [accuracy, balanced_accuracy, precision, sensitivity, specificity, f1, mcc, auroc,
          average_precision, brier]
rows:
  Proposed model:
    printed: 0.75 (0.726013 to 0.781631) | 0.73 (0.70035 to 0.764004) | 0.54 (0.480968 to 0.59196)
      | 0.68 (0.628758 to 0.740995) | 0.78 (0.747368 to 0.812122) | 0.60 (0.554387 to 0.647982)
      | 0.43 (0.373655 to 0.49482) | 0.81 (0.775394 to 0.838932) | 0.67 (0.612746 to 0.729193)
      | 0.15 (0.139882 to 0.165251)
claims:
  - {row: Proposed model, measure: auroc}
notes:
  - The paper's AUROC is 0.81 over these folds, and 0.95 on the single test set of Table 4.
