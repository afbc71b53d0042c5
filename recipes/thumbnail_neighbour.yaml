# Control: the nearest training image among 16x16 thumbnails. Near copies make it look good.
model:
  class_path: models.controls.ThumbnailNeighbour
data:
  image_size: 16
  batch_size: 256
