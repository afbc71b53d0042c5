# chosen: A baseline is its backbone under one linear layer, trained as the hybrid is.
# chosen: The standard CNN is six convolutions, of Table 6's size.
title: The hybrid against three baselines
columns: [accuracy, sensitivity, precision, f1]
rows:
  Standard CNN:
    set: {model.architecture: small_cnn}
    printed: 81.50% | 79.20% | 82.00% | 80.58%
  VGG16:
    set: {model.architecture: plain, model.backbone: vgg16.tv_in1k}
    printed: 85.30% | 86.10% | 84.50% | 85.29%
  ResNet18:
    set: {model.architecture: plain, model.backbone: resnet18.a1_in1k}
    printed: 87.20% | 88.00% | 86.70% | 87.34%
  Hybrid:
    printed: 89.73% | 90.01% | 88.23% | 88.85%
claims:
  - {row: Hybrid, measure: accuracy, over: [Standard CNN, VGG16, ResNet18]}
