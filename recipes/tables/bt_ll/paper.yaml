paper: Bilinear Lag-Lead EfficientNetB3, doi:10.3389/frai.2026.1934912
recipe: bt_ll
data: lidc
cases: 1073
threshold: youden  # chosen: the paper takes its threshold from validation, by an unnamed rule
truncated: true
tested: {positives: 40, negatives: 124}
controls:
  lesion_size: {recipe: lesion_size}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
