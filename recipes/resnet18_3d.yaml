# MONAI's three-dimensional ResNet-18 at half its width, on the cube around the lesion.
needs: [volumes]
model:
  class_path: models.volumetric.Volumetric
  init_args:
    width: 32
    phase:
      epochs: 20
      optimizer: adamw
      learning_rate: 1.0e-3
      weight_decay: 0.05
      schedule: cosine
      label_smoothing: 0.1
      select: last
data:
  view: volume
  image_size: 32
  batch_size: 16
  augment:  # together, all 48 ways to turn and mirror a cube
    - {transform: RandAxisFlip, prob: 0.5}
    - {transform: RandRotate90, spatial_axes: [0, 1], prob: 0.75}
    - {transform: RandRotate90, spatial_axes: [0, 2], prob: 0.75}
    - {transform: RandRotate90, spatial_axes: [1, 2], prob: 0.75}
    - {transform: RandShiftIntensity, offsets: 0.05, prob: 1.0}
