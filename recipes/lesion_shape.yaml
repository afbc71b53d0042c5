# Control: logistic regression on eleven measures of the lesion, with no network.
needs: [regions]
model:
  class_path: models.controls.LesionShape
data:
  image_size: 96
  batch_size: 256
