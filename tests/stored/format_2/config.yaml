seed_everything: 42
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: 32-true
  logger: false
  callbacks: null
  fast_dev_run: false
  max_epochs: null
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: false
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: models.cma_clahe.module.EnhancedClassifier
  init_args:
    backbone: efficientnet_b0.ra_in1k
    pretrained: false
    enhancer: clahe_cma_es
    search:
      clip:
      - 0.01
      - 0.5
      tiles:
      - 8
      - 16
      - 32
      - 64
      weights:
      - 1.0
      - 1.0
      - 1.0
      trials: 96
      images: 64
    dropout: 0.5
    phase:
      epochs: 150
      optimizer: adam
      learning_rate: 0.003
      weight_decay: 0.0
      schedule: plateau
      plateau_epochs: 10
      select: val_loss
      patience: 20
      sampling: none
      class_weights: before
      cutmix: 0.5
      cutmix_alpha: 1.0
      label_smoothing: 0.0
      fixed_statistics: false
      unfrozen: 5
      unfreeze_every: 5
      unfrozen_at_most: null
data:
  source: cases.yaml
  options: null
  split:
    val: 0.15
    test: 0.15
    folds: null
    fold: 0
    group: patient
    official: null
    seed: 0
  image_size: 224
  crop: auto
  interpolation: linear
  scaling: dataset
  batch_size: 4
  augment: null
  workers: null
  new_cases: false
  max_image_size: null
  max_train_samples: null
  antialias: true
  view: slice
  colour: false
recipe: clahe_efficientnet_b0
needs: []
predict_train: false
intensity_groups: true
uncapped: []
at_small_sizes:
  model.phase.fixed_statistics: true
control:
  name: clahe_efficientnet_b0_raw
  set:
    model.enhancer: identity
ckpt_path: null
budget:
  name: tiny
  image_size: 32
  epochs: 3
  train_samples: 48
  search_trials: 8
  gan_epochs: 1
  radiomics_filters:
  - original
optimizer: null
lr_scheduler: null
