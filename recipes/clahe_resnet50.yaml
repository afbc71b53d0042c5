# ResNet-50 on CLAHE tuned by CMA-ES. See docs/papers/cma_clahe.md.
# chosen: Clip and tile have OpenCV's meaning.
# recovered: CLAHE runs on the whole 8-bit slice, before any crop or resize. Only that gives Table 7's PSNR.
intensity_groups: true  # stated
control:
  name: clahe_resnet50_raw
  set: {model.enhancer: identity}
model:
  class_path: models.cma_clahe.module.EnhancedClassifier
  init_args:
    backbone: resnet50.tv_in1k  # chosen: timm's ImageNet weights for the stated network
    pretrained: true  # stated
    enhancer: clahe_cma_es  # stated
    search:
      clip: [0.01, 0.5]  # stated
      tiles: [8, 16, 32, 64]  # stated
      weights: [1.0, 1.0, 1.0]  # chosen: Eq. 8 gives no values
      trials: 96  # chosen: twelve generations of eight
      images: 64  # chosen: drawn from the training part
    dropout: 0.5  # stated
    phase:
      epochs: 150  # stated
      optimizer: adam  # stated
      learning_rate: 1.0e-4  # stated
      schedule: plateau  # stated
      plateau_epochs: 10  # stated
      select: val_loss  # stated
      patience: 20  # stated
      class_weights: before  # stated
      cutmix: 0.5  # chosen: the share of batches
      cutmix_alpha: 1.0  # chosen
      unfrozen: 3  # chosen: about the deeper two thirds of the layer groups train first
      unfreeze_every: 10  # chosen: the pace of the stated gradual unfreezing
data:
  image_size: 224  # stated
  batch_size: 16  # stated
# No `at_small_sizes`: under fixed BatchNorm statistics, this network often fails to learn.
