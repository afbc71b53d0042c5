# Bilinear Lag-Lead EfficientNetB3, doi:10.3389/frai.2026.1934912. See docs/papers/bt_ll.md.
# recovered: The recurrences use Table 3's coefficients. Eq. 2 and 5 give others.
# recovered: Each of four maps is projected to 256 channels with BatchNorm, as Table 10's counts imply.
# chosen: The four projections pass through SiLU, are pooled, and are added.
# chosen: The recurrences start from zero, and SiLU follows the fusion.
# chosen: CT is windowed to -1000..400 HU, on the slice of the largest outline, in a fixed crop.
control: efficientnet_b3
model:
  class_path: models.bt_ll.module.BtLl
  init_args:
    backbone: efficientnet_b3.ra2_in1k  # chosen: timm's ImageNet weights for the stated network
    pretrained: true  # stated
    stages: [1, 2, 3, 4]  # stated
    placement: taps  # recovered: from Tables 9 and 10. The text describes `blocks`
    compensator:
      t1: 0.2  # stated
      t2: 0.1  # stated
      alpha: 0.2  # stated
      beta: 5.0  # stated
      gain: 1.0  # stated
      sampling_time: 1.0  # stated
      edge_strength: 1.0  # stated
      branches: both  # stated
      spatial_filters: true  # stated
    dropout: 0.3  # stated
    phase:
      epochs: 60  # stated
      optimizer: adam  # stated
      learning_rate: 1.0e-4  # stated
      sampling: none  # stated
      select: val_auroc  # chosen: the paper does not say which epoch it keeps
data:
  image_size: 300  # stated
  interpolation: cubic  # stated
  antialias: false  # stated
  batch_size: 8  # stated
  augment:  # chosen: the stated elastic deformation moves a pixel by about 3 px
    - {transform: ElasticTransform, alpha: 480.0, sigma: 12.0, border_mode: 4, p: 0.5}
at_small_sizes:
  model.phase.fixed_statistics: true
  data.antialias: true
