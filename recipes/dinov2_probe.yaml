# Logistic regression on the frozen features of DINOv2. Any timm backbone can take its place.
model:
  class_path: models.probe.module.Probe
  init_args:
    backbone: vit_small_patch14_dinov2.lvd142m
    pretrained: true
data:
  image_size: 224
  interpolation: cubic
  batch_size: 32
