# chosen: The groups are thirds of the scans by mean intensity, as the paper gives no limits.
title: Accuracy by the scans' intensity (Sec. 4.16)
columns: [accuracy@intensity=low, accuracy@intensity=medium, accuracy@intensity=high]
rows:
  ResNet-50: {}
  ResNet-50, raw: {set: &raw {model.enhancer: identity, model.phase.cutmix: 0.0}}
  EfficientNet-B0: {recipe: clahe_efficientnet_b0}
  EfficientNet-B0, raw: {recipe: clahe_efficientnet_b0, set: *raw}
  InceptionV3: {recipe: clahe_inception_v3}
  InceptionV3, raw: {recipe: clahe_inception_v3, set: *raw}
controls: {}
