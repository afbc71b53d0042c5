title: IQ-OTH/NCCD, in five folds of images
data: iqoth
options:
  copies: drop  # recovered: without byte-identical files, Table 17's 649 images remain
cases: 649
set:
  data.split.folds: 5
  data.split.group: image
  model.phase.class_weights: before  # chosen: Sec. 5.4 allows for the imbalance in training, by an unnamed rule
tested: {positives: 547, negatives: 102}
estimator: pooled  # chosen: as in Table 7
columns: [accuracy, precision, sensitivity, f1, auroc, mcc]
rows:
  Proposed model: {printed: 0.98 | 0.99 | 0.98 | 0.99 | 0.99 | 0.95}
controls:
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
claims:
  - {row: Proposed model, measure: accuracy}
  - {row: Proposed model, measure: auroc}
