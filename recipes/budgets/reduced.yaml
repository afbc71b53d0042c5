# All the training data, at a size and length that a CPU can afford.
budget:
  name: reduced
  image_size: 96
  epochs: 10
  train_samples: null
  search_trials: null
  gan_epochs: 30
  radiomics_filters: null
