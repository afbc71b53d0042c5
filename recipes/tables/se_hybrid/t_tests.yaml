# chosen: The baselines are Table 3's, and the tests are of accuracy.
title: Paired t-tests against baselines (Sec. 3.6)
set: {data.split.folds: 10}
estimator: fold_mean
tested: null
against: Hybrid
columns: [accuracy, accuracy@gap, t_test_p]
rows:
  Hybrid: {printed: 89.50%}
  Standard CNN:
    set: {model.architecture: small_cnn}
    printed: n/a | n/a | <0.05
  VGG16:
    set: {model.architecture: plain, model.backbone: vgg16.tv_in1k}
    printed: n/a | n/a | <0.05
  ResNet18:
    set: {model.architecture: plain, model.backbone: resnet18.a1_in1k}
    printed: n/a | n/a | <0.05
controls: {}
