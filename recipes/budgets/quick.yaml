# Minutes on a CPU. It shows that everything runs, and reproduces nothing.
budget:
  name: quick
  image_size: 96
  epochs: 4
  train_samples: 512
  search_trials: 32
  gan_epochs: 4
  radiomics_filters: [original]
