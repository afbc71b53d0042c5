title: The hybrid on the test set
columns: [accuracy, sensitivity, precision, f1, auroc, training_time]
rows:
  Hybrid: {printed: 89.73% | 90.01% | 88.23% | 88.85% | >0.90 | 42 min}
claims:
  - {row: Hybrid, measure: accuracy}
