title: Three backbones with the optimised CLAHE
columns: [precision, sensitivity, f1, accuracy, tp, fn, fp, tn]
rows:
  ResNet-50:
    printed: 98.88% | 99.1% | 99.0% | 99.0% | 440 | 4 | 5 | 439
  EfficientNet-B0:
    recipe: clahe_efficientnet_b0
    printed: 95.03% | 99.10% | 97.03% | 96.96% | 440 | 4 | 23 | 421
  InceptionV3:
    recipe: clahe_inception_v3
    printed: 98.83% | 95.05% | 96.9% | 96.96% | 422 | 22 | 5 | 439
controls:
  ResNet-50 at clip 2: {set: {model.enhancer: clahe_usual}}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
claims:
  - {row: ResNet-50, measure: accuracy}
  - {row: ResNet-50, measure: accuracy, over: [EfficientNet-B0, InceptionV3]}
notes:
  - The counts are the confusion matrices of Sec. 4.12.
  - The printed matrices hold 444 positives. A fifth of LUNA16's 1,351 positive candidates is 270.
