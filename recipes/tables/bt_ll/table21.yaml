title: BUS-BRA, split by patient
data: busbra
cases: 1875
tested: {positives: 91, negatives: 190}
columns: [accuracy, precision, sensitivity, f1, auroc, mcc]
rows:
  Proposed model: {printed: 0.84 | 0.80 | 0.67 | 0.73 | 0.89 | 0.62}
claims:
  - {row: Proposed model, measure: accuracy}
  - {row: Proposed model, measure: auroc}
