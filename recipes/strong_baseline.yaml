# A small network, fused with measures of the lesion. See docs/strong-baseline.md.
model:
  class_path: models.strong_baseline.module.StrongBaseline
  init_args:
    backbone: resnet18.a1_in1k
    pretrained: true
    use_mask: true
    phase:
      epochs: 10
      optimizer: adamw
      learning_rate: 1.0e-3
      weight_decay: 0.05
      schedule: cosine
      select: val_loss
data:
  image_size: 64
  batch_size: 16
  augment:
    - {transform: D4, p: 1.0}
