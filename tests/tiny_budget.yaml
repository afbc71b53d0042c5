budget:
  name: tiny
  image_size: 32
  epochs: 1
  train_samples: 48
  search_trials: 8
  gan_epochs: 1
  radiomics_filters: [original]
trainer:
  precision: 32-true  # so that tolerances hold on any processor
