title: BUS-BRA's split by patient
study: cohort
data: busbra
columns: [cases, patients, negatives, positives]
rows:
  Train: {of: train, printed: "1,313 | 744 | 888 | 425"}
  Validation: {of: val, printed: 281 | 160 | 190 | 91}
  Test: {of: test, printed: 281 | 160 | 190 | 91}
  Total: {printed: "1,875 | 1,064 | 1,268 | 607"}
notes:
  - Negatives are benign.
