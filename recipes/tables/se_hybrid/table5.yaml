title: Ten folds
set: {data.split.folds: 10}
estimator: fold_mean
tested: null
columns: [accuracy, sensitivity, specificity, accuracy@sd, sensitivity@sd, specificity@sd]
rows:
  Hybrid: {printed: 89.50% | 89.80% | 88.70% | 0.82% | 0.75% | 0.90%}
controls:
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
claims:
  - {row: Hybrid, measure: accuracy}
