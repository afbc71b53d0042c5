# strong_baseline without the mask: the row to set beside the papers' networks.
model:
  class_path: models.strong_baseline.module.StrongBaseline
  init_args:
    backbone: resnet18.a1_in1k
    pretrained: true
    use_mask: false
    test_views: mirror
    phase:
      epochs: 20
      optimizer: adamw
      learning_rate: 1.0e-3
      weight_decay: 0.05
      schedule: cosine
      label_smoothing: 0.1
      select: last
data:
  view: auto
  image_size: 96
  batch_size: 32
  augment:
    - {transform: HorizontalFlip, p: 0.5}
    - {transform: Affine, rotate: [-15, 15], scale: [0.9, 1.1], keep_ratio: true,
       translate_percent: [-0.05, 0.05], border_mode: 4, p: 1.0}
    - {transform: RandomBrightnessContrast, brightness_limit: 0.1, contrast_limit: 0.1, p: 1.0}
