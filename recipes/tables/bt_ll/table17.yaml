title: IQ-OTH/NCCD's five folds
study: cohort
data: iqoth
options:
  copies: drop  # recovered: without byte-identical files, this table's 649 images remain
set: {data.split.folds: 5, data.split.group: image}
columns: [cases, negatives, positives]
rows:
  All images: {printed: 649 | 102 | 547, recovered: [cases, negatives, positives]}
  Fold 1, training: {of: train, set: {data.split.fold: 0}, printed: 415 | 66 | 349}
  Fold 1, validation: {of: val, set: {data.split.fold: 0}, printed: 104 | 16 | 88}
  Fold 1, test: {of: test, set: {data.split.fold: 0}, printed: 130 | 20 | 110}
  Fold 2, training: {of: train, set: {data.split.fold: 1}, printed: 415 | 66 | 349}
  Fold 2, validation: {of: val, set: {data.split.fold: 1}, printed: 104 | 16 | 88}
  Fold 2, test: {of: test, set: {data.split.fold: 1}, printed: 130 | 20 | 110}
  Fold 3, training: {of: train, set: {data.split.fold: 2}, printed: 415 | 66 | 349}
  Fold 3, validation: {of: val, set: {data.split.fold: 2}, printed: 104 | 16 | 88}
  Fold 3, test: {of: test, set: {data.split.fold: 2}, printed: 130 | 20 | 110}
  Fold 4, training: {of: train, set: {data.split.fold: 3}, printed: 415 | 66 | 349}
  Fold 4, validation: {of: val, set: {data.split.fold: 3}, printed: 104 | 16 | 88}
  Fold 4, test: {of: test, set: {data.split.fold: 3}, printed: 130 | 20 | 110}
  Fold 5, training: {of: train, set: {data.split.fold: 4}, printed: 415 | 66 | 349}
  Fold 5, validation: {of: val, set: {data.split.fold: 4}, printed: 104 | 16 | 88}
  Fold 5, test: {of: test, set: {data.split.fold: 4}, printed: 129 | 19 | 110}
finding: The folds hold 649 images and the text names 681. Leaving out byte-identical files, which
  the paper does not mention, gives 649.
notes:
  - Negatives are benign. The first row is the sum of a fold's three parts.
  - The fifth fold's printed parts add up to 648.
