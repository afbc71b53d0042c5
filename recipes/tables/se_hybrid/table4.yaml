title: Ablation of the hybrid
columns: [accuracy, sensitivity, precision, f1]
rows:
  Full model:
    printed: 89.73% | 90.01% | 88.23% | 88.85%
  Without data augmentation:
    set: {data.augment: [], model.transfer.sampling: none, model.phase.sampling: none}
    printed: 83.50% | 85.00% | 81.20% | 83.05%
  Without SE blocks:
    set: {model.se: false}
    printed: 86.10% | 87.30% | 85.00% | 86.12%
  Without residual modules:
    set: {model.residual: false}
    printed: 86.50% | 87.50% | 85.20% | 86.34%
  Without dropout:
    set: {model.dropout: 0.0}
    printed: 88.00% | 89.00% | 86.00% | 87.49%
  Without batch normalization:
    set:
      model.batch_norm: false  # chosen: in the added layers alone
    printed: 87.50% | 88.30% | 85.80% | 87.04%
claims:
  - {row: Full model, measure: accuracy, over: [Without data augmentation, Without SE blocks, Without residual modules,
      Without dropout, Without batch normalization]}
