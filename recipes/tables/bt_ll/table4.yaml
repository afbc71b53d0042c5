title: The proposed model on the test set
columns: [average_precision, auroc, accuracy, sensitivity, specificity, tp, fn, fp, tn]
rows:
  Proposed model: {printed: 0.8859 | 0.9522 | 90.24% | 90.00% | 90.32% | 36 | 4 | 12 | 112}
claims:
  - {row: Proposed model, measure: auroc}
  - {row: Proposed model, measure: accuracy}
notes:
  - The table's four panels are curves and a confusion matrix, which report.html draws. The values
    are from Sec. 4.3.
