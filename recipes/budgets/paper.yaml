# No caps: each recipe as it stands.
budget:
  name: paper
  image_size: null
  epochs: null
  train_samples: null
  search_trials: null
  gan_epochs: null
  radiomics_filters: null
