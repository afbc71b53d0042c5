title: The split of LUNA16's scans
study: cohort
columns: [patient_share, patients]
rows:
  Training set: {of: train, printed: 70% | 622}
  Testing set: {of: test, printed: 20% | 178}
  Validation set: {of: val, printed: 10% | 88}
  Total: {printed: 100% | 888}
notes:
  - Each scan is a patient. The parts here share out the candidates of each class.
