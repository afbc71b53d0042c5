title: Three backbones without enhancement
set:
  model.enhancer: identity
  model.phase.cutmix: 0.0  # recovered: Table 10 has these ResNet-50 scores without CutMix
columns: [precision, sensitivity, f1, accuracy]
rows:
  ResNet-50: {printed: 97% | 96% | 96.5% | 95%}
  EfficientNet-B0: {recipe: clahe_efficientnet_b0, printed: 89% | 85% | 87% | 91%}
  InceptionV3: {recipe: clahe_inception_v3, printed: 79% | 79% | 79% | 79%}
claims:
  - {row: ResNet-50, measure: accuracy, over: [EfficientNet-B0, InceptionV3]}
notes:
  - Taken at face value, the three rows imply prevalences of 0.72, 0.35 and 0.50 in one test set.
    Whole percentages leave much room, so the check below allows more.
