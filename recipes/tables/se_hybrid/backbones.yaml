title: Paired t-tests of backbones (Sec. 2.3.1)
set: {data.split.folds: 5, model.architecture: plain}
estimator: fold_mean
tested: null
against: EfficientNet-B3
columns: [accuracy, accuracy@sd, t_test_p]
rows:
  EfficientNet-B3: {printed: 89.7% | 0.6%}
  ResNet-50: {set: {model.backbone: resnet50.tv_in1k}, printed: 85.1% | 0.9% | 0.018}
  DenseNet-121: {set: {model.backbone: densenet121.ra_in1k}, printed: 86.3% | 0.8% | 0.027}
controls: {}
notes:
  - Table 6 has 89.7% for the hybrid, and 87.1% for the plain EfficientNet-B3 that runs here.
