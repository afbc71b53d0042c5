title: FROC and CPM, which the paper leaves out
options: {score: all}
columns: [cpm, froc_0.125, froc_1, froc_8]
rows:
  ResNet-50: {}
  EfficientNet-B0: {recipe: clahe_efficientnet_b0}
  InceptionV3: {recipe: clahe_inception_v3}
controls: {}
