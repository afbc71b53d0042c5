# recovered: A nodule is one of pylidc's clusters in a patient's last scan, with any number of readers.
# recovered: A mean rating up to 2 is benign, and of 4 or more malignant.
title: The LIDC-IDRI cohort and its split
study: lidc_cohort
columns: [cases, patients, negatives, positives]
rows:
  Samples identified during preprocessing:
    of: annotated
    columns: [cases, negatives, positives, indeterminate, ambiguous]
    recovered: [negatives, positives]
    printed: 2,630 | 781 | 292 | 1,550 | 7
  Excluded from analysis:
    of: excluded
    columns: [cases, negatives, positives, indeterminate, ambiguous]
    printed: 1,557 | 0 | 0 | 1,550 | 7
  Final analytic cohort:
    printed: 1,073 | 581 | 781 | 292
    recovered: &cohort [cases, patients, negatives, positives]
  Training set: {of: train, printed: 757 | 416 | 549 | 208}
  Validation set: {of: val, printed: 152 | 80 | 108 | 44}
  Test set: {of: test, printed: 164 | 85 | 124 | 40}
  Total patient-level partition: {printed: "1,073 | 581 | 781 | 292", recovered: *cohort}
finding: The paper does not say how it groups readers' outlines into nodules. One rule, found by
  matching this table, gives its cohort exactly.
notes:
  - Counted from pylidc's annotation database, with no images. Negatives are benign.
  - The paper gives no rule for ambiguous samples.
