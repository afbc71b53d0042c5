title: Ablation of lag, lead and the spatial filters
columns: [precision, sensitivity, f1, accuracy]
rows:
  EfficientNetB3:
    set: {model.stages: []}
    printed: 0.88 | 0.87 | 0.81 | 0.90
  Lag compensation:
    set: {model.compensator.branches: lag}
    printed: 0.82 | 0.85 | 0.84 | 0.92
  Lead compensation:
    set: {model.compensator.branches: lead}
    printed: 0.91 | 0.77 | 0.83 | 0.92
  Without spatial filters:
    set: {model.compensator.spatial_filters: false}
    printed: 0.90 | 0.67 | 0.77 | 0.90
  Proposed model:
    printed: 0.89 | 0.90 | 0.81 | 0.90
claims:
  - {row: Proposed model, measure: sensitivity, over: [EfficientNetB3, Lag compensation, Lead compensation, Without spatial filters]}
