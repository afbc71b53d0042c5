# Minutes on a CPU. It shows that everything runs, and reproduces nothing.
budget:
  name: quick
  image_size: 96
  epochs: 4
  train_samples: 384
  search_trials: 32
  gan_epochs: 2
  radiomics_filters: [original]
