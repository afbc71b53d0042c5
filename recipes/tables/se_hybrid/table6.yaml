# chosen: A baseline is its backbone under one linear layer, trained as the hybrid is.
title: Accuracy against size, over eight architectures
columns: [parameters, accuracy, precision, sensitivity, f1, auroc, epochs, training_time]
rows:
  2D CNN:
    recovered: [parameters]
    set: {model.architecture: small_cnn}
    printed: 4.5 M | 81.5% | 80.2% | 82.3% | 81.2% | 0.84 | 65 | 14 min
  ResNet-50:
    set: {model.architecture: plain, model.backbone: resnet50.tv_in1k}
    printed: 23.5 M | 85.1% | 84.0% | 85.6% | 84.8% | 0.87 | 85 | 18 min
  DenseNet-121:
    set: {model.architecture: plain, model.backbone: densenet121.ra_in1k}
    printed: 8.0 M | 86.3% | 85.2% | 86.9% | 86.0% | 0.88 | 80 | 17 min
  EfficientNet-B3:
    set: {model.architecture: plain}
    printed: 12.0 M | 87.1% | 86.7% | 87.5% | 87.1% | 0.89 | 72 | 13 min
  EfficientNet-V2:
    recovered: [parameters]
    set:
      model.architecture: plain
      model.backbone: tf_efficientnetv2_b3.in1k  # chosen: of the EfficientNetV2 sizes, the nearest to 15.1 M
    printed: 15.1 M | 88.5% | 87.6% | 88.9% | 88.2% | 0.90 | 68 | 13 min
  ConvNeXt-Tiny:
    set: {model.architecture: plain, model.backbone: convnext_tiny.fb_in1k}
    printed: 28.0 M | 89.0% | 88.5% | 89.4% | 88.9% | 0.91 | 90 | 16 min
  ViT-B/16:
    set: {model.architecture: plain, model.backbone: vit_base_patch16_224.augreg_in21k_ft_in1k}
    printed: 86.0 M | 89.4% | 88.8% | 89.7% | 89.2% | 0.91 | 110 | 20 min
  Hybrid:
    recovered: [parameters]
    printed: 14.3 M | 89.7% | 88.2% | 90.1% | 89.1% | 0.91 | 70 | 12 min
claims:
  - {row: Hybrid, measure: accuracy, over: [2D CNN, ResNet-50, DenseNet-121, EfficientNet-B3, EfficientNet-V2,
      ConvNeXt-Tiny, ViT-B/16]}
notes:
  - Parameters are counted without ImageNet's 1,000 outputs.
