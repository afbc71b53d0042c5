# ResNet-50 with multi-scale transformer blocks, doi:10.3390/diagnostics16101574.
# See docs/papers/rnnet_mst.md.
# chosen: The frozen backbone is the baseline row's network, with its BatchNorm in eval mode.
# chosen: A stage has one block at its own width, which starts as the identity. A 7x7 map stays 7x7.
control: resnet50
model:
  class_path: models.rnnet_mst.module.RnnetMst
  init_args:
    backbone: resnet50.tv_in1k  # chosen: torchvision's ImageNet weights for the stated network
    pretrained: true  # stated
    stages: [1, 2, 3, 4]  # stated
    attention: true  # chosen: never defined, so a 7x7 gate on the channels' mean and maximum
    heads: 8  # chosen
    mlp_ratio: 2.0  # chosen
    tuning:
      epochs: 25  # stated
      optimizer: adamw  # stated
      learning_rate: 1.0e-4  # stated
      weight_decay: 0.01  # stated
      schedule: cosine  # stated
      select: val_loss  # stated
      sampling: oversample  # stated
      class_weights: none  # stated
    phase:
      epochs: 25  # stated
      optimizer: adamw  # stated
      learning_rate: 1.0e-4  # stated
      weight_decay: 0.01  # stated
      schedule: cosine  # stated
      select: val_weighted_loss  # chosen: the stated lowest validation loss is taken to be Eq. 4's
      sampling: oversample  # stated
      class_weights: before  # recovered: 1.7684 and 0.6971 fit the counts before upsampling
data:
  image_size: 224  # stated
  batch_size: 16  # stated
  scaling: minmax  # chosen: each image fills the grey scale
  augment:  # chosen: the strength of the stated transforms
    - {transform: HorizontalFlip, p: 0.5}
    - {transform: Affine, rotate: [-10, 10], translate_percent: [-0.05, 0.05], p: 0.5}
    - {transform: RandomBrightnessContrast, brightness_limit: 0.1, contrast_limit: 0.1, p: 0.5}
