# Control: a plain EfficientNet-B3 at bt_ll's settings.
model:
  class_path: models.plain.Plain
  init_args:
    backbone: efficientnet_b3.ra2_in1k
    pretrained: true
    dropout: 0.3
    phase:
      epochs: 60
      optimizer: adam
      learning_rate: 1.0e-4
      sampling: none
      select: val_auroc
data:
  image_size: 300
  interpolation: cubic
  antialias: false
  batch_size: 8
  augment:
    - {transform: ElasticTransform, alpha: 480.0, sigma: 12.0, border_mode: 4, p: 0.5}
at_small_sizes:
  model.phase.fixed_statistics: true
  data.antialias: true
