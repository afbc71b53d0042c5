# Control: the RNNet-MST paper's baseline. It is also rnnet_mst's first stage, so it trains once.
model:
  class_path: models.rnnet_mst.module.TunedResNet
  init_args:
    backbone: resnet50.tv_in1k  # chosen: torchvision's ImageNet weights for the stated network
    pretrained: true  # stated
    tuning:
      epochs: 25  # stated
      optimizer: adamw  # stated
      learning_rate: 1.0e-4  # stated
      weight_decay: 0.01  # stated
      schedule: cosine  # stated
      select: val_loss  # stated
      sampling: oversample  # stated
      class_weights: none  # stated
data:
  image_size: 224  # stated
  batch_size: 16  # stated
  scaling: minmax  # chosen: each image fills the grey scale
  augment:  # chosen: the strength of the stated transforms
    - {transform: HorizontalFlip, p: 0.5}
    - {transform: Affine, rotate: [-10, 10], translate_percent: [-0.05, 0.05], p: 0.5}
    - {transform: RandomBrightnessContrast, brightness_limit: 0.1, contrast_limit: 0.1, p: 0.5}
