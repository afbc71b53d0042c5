# chosen: A ratio is reached by leaving out training samples of the class in excess.
title: Benign to malignant ratios in training
columns: [accuracy, sensitivity, f1, precision, mcc, auroc]
rows:
  Natural (2.64:1): {printed: 0.90 | 0.90 | 0.81 | 0.92 | 0.80 | 0.96}
  "1:1": {set: {model.phase.sampling: 1.0}, printed: 0.90 | 0.87 | 0.82 | 0.90 | 0.76 | 0.94}
  "2:1": {set: {model.phase.sampling: 2.0}, printed: 0.89 | 0.85 | 0.80 | 0.90 | 0.73 | 0.94}
  "3:1": {set: {model.phase.sampling: 3.0}, printed: 0.90 | 0.72 | 0.79 | 0.90 | 0.74 | 0.95}
claims:
  - {row: "Natural (2.64:1)", measure: auroc}
  - {row: "1:1", measure: auroc}
  - {row: "2:1", measure: auroc}
  - {row: "3:1", measure: auroc}
