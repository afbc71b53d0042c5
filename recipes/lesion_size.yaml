# Control: logistic regression on the logarithm of the lesion's area.
needs: [regions]
model:
  class_path: models.controls.LesionSize
data:
  image_size: 16
  batch_size: 256
