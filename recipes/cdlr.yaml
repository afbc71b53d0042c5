# Clinical, deep and radiomic features in an SVM, doi:10.3389/fonc.2026.1786674.
# See docs/papers/cdlr.md.
# chosen: The SVM has an RBF kernel and balanced classes. C and its calibration come from inner folds.
# chosen: With deep features, which flatter the training part, they come from the validation part.
# chosen: Without a second reader's masks, ICC comes from perturbed ones. Deep features skip it.
# chosen: A missing clinical value counts as the training median or the commonest category.
needs: [masks, radiomics]
control:
  name: cdlr_deep_only
  set: {model.inputs: dtl}
model:
  class_path: models.cdlr.module.Cdlr
  init_args:
    inputs: cdlr  # stated
    feature_set: 2d  # chosen: 364 of the paper's 1,561 features describe rounding noise
    bins: 32  # chosen: a fixed count suits any unit of intensity
    backbone: resnet50.tv_in1k  # chosen: torchvision's ImageNet weights for the stated network
    pretrained: true  # stated
    tuning:  # chosen: the main text does not say how the network trains
      epochs: 20
      optimizer: adamw
      learning_rate: 1.0e-4
      weight_decay: 0.01
      schedule: cosine
      select: val_loss
      class_weights: before
      unfrozen: 1  # chosen: the last stage alone, for data sets of a few hundred lesions
    components: 128  # stated
    screening:
      icc: 0.75  # recovered: features above it are kept, where the text says excluded
      p_value: 0.05  # stated
      correlation: 0.9  # stated
      folds: 5  # stated
      fused: joint  # recovered: 31 features are kept of both kinds, and 13 of either alone
    costs: [0.1, 1.0, 10.0]  # chosen: C is the smallest within a standard error of the best
data:
  image_size: 224  # chosen: ResNet-50's own
  batch_size: 16  # chosen
  crop: lesion  # chosen: the network sees the lesion and a margin
  augment:  # chosen
    - {transform: HorizontalFlip, p: 0.5}
    - {transform: Affine, rotate: [-10, 10], scale: [0.9, 1.1], translate_percent: [-0.05, 0.05], p: 0.5}
    - {transform: RandomBrightnessContrast, brightness_limit: 0.1, contrast_limit: 0.1, p: 0.5}
