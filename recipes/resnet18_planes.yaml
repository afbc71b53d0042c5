# One ResNet-18 for the axial, coronal and sagittal planes, with their features averaged.
needs: [volumes]
model:
  class_path: models.plain.Plain
  init_args:
    backbone: resnet18.a1_in1k
    pretrained: true
    phase:
      epochs: 10
      optimizer: adamw
      learning_rate: 1.0e-3
      weight_decay: 0.05
      schedule: cosine
      label_smoothing: 0.1
      select: last
data:
  view: planes
  image_size: 64
  batch_size: 16
  augment:
    - {transform: D4, p: 1.0}
    - {transform: Affine, translate_percent: [-0.05, 0.05], border_mode: 4, p: 1.0}
