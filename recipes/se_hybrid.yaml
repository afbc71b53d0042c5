# EfficientNet-B3 with SE, residual refinement and G-RAN, doi:10.3390/medicina61112036.
# See docs/papers/se_hybrid.md.
# chosen: Two pairs of SE (ratio 16) and a 1536-256-1536 bottleneck, which give Table 6's 14.3 M.
# chosen: G-RAN balances whichever class is smaller, from noise and a real image's warped layout.
# chosen: Images are grey, so there is no saturation jitter, and are normalised as the weights expect.
seed_everything: 42  # stated
control:
  name: se_hybrid_plain
  set: {model.architecture: plain, model.transfer.sampling: oversample, model.phase.sampling: oversample}
model:
  class_path: models.se_hybrid.module.SeHybrid
  init_args:
    backbone: efficientnet_b3.ra2_in1k  # chosen: timm's ImageNet weights for the stated network
    pretrained: true  # stated
    architecture: hybrid  # stated
    se: true  # stated
    residual: true  # stated
    batch_norm: true  # stated
    dropout: 0.4  # stated
    gan:
      epochs: 150  # stated
      learning_rate: 2.0e-4  # stated
      beta1: 0.5  # stated
      batch_size: 4  # chosen
      width: 16  # chosen
      perceptual_weight: 1.0  # chosen
      feature_network: resnet18.a1_in1k  # chosen: for the perceptual loss and for FID
    transfer:
      epochs: 20  # stated
      optimizer: adam  # stated
      learning_rate: 1.0e-4  # stated
      unfrozen: 0  # stated
      select: val_auroc  # stated
      patience: 10  # stated
      sampling: gan  # stated
      class_weights: after  # chosen: the stated weights are taken after balancing
    phase:
      epochs: 180  # chosen: the paper trains until convergence, which takes up to 110 epochs in Table 6
      optimizer: adam  # stated
      learning_rate: 1.0e-5  # stated: in Table 1. The text has 1e-4
      unfrozen: 1  # chosen: the top stage, with the head convolution
      unfreeze_every: 5  # chosen: the pace of the stated gradual unfreezing
      unfrozen_at_most: 3  # chosen: the top three stages
      select: val_auroc  # stated
      patience: 10  # stated
      sampling: gan  # stated
      class_weights: after  # chosen: the stated weights are taken after balancing
data:
  image_size: 300  # stated
  batch_size: 32  # stated
  augment:  # chosen: the strength of the stated jitter, zoom and shift
    - {transform: HorizontalFlip, p: 0.5}
    - {transform: VerticalFlip, p: 0.5}
    - {transform: Affine, rotate: [-15, 15], scale: [0.9, 1.1], keep_ratio: true,
       translate_percent: [-0.05, 0.05], border_mode: 4, p: 0.5}
    - {transform: RandomBrightnessContrast, brightness_limit: 0.1, contrast_limit: 0.1, p: 0.5}
at_small_sizes:
  model.phase.fixed_statistics: true
  model.dense_scale: 0.1
