title: Ablation of the compensated stages
columns: [accuracy, sensitivity, specificity, f1, mcc, auroc, parameters_keras, training_time]
recovered: [parameters_keras]
rows:
  EfficientNetB3:
    set: {model.stages: []}
    printed: 0.90 | 0.87 | 0.91 | 0.81 | 0.75 | 0.93 | 11,236,400 | 787.96 s
  S1:
    set: {model.stages: [1]}
    printed: 0.94 | 0.90 | 0.95 | 0.88 | 0.85 | 0.96 | 11,240,080 | 1337.66 s
  S1 + S2 + S3:
    set: {model.stages: [1, 2, 3]}
    printed: 0.89 | 0.82 | 0.91 | 0.78 | 0.71 | 0.95 | 11,305,976 | 534.15 s
  S2:
    set: {model.stages: [2]}
    printed: 0.91 | 0.85 | 0.93 | 0.82 | 0.77 | 0.95 | 11,244,224 | 727.74 s
  S3:
    set: {model.stages: [3]}
    printed: 0.91 | 0.75 | 0.96 | 0.81 | 0.76 | 0.93 | 11,294,472 | 701.98 s
  S2 + S3:
    set: {model.stages: [2, 3]}
    printed: 0.94 | 0.85 | 0.97 | 0.88 | 0.84 | 0.96 | 11,302,296 | 595.40 s
  S4:
    set: {model.stages: [4]}
    printed: 0.92 | 0.77 | 0.97 | 0.83 | 0.79 | 0.95 | 18,343,472 | 935.30 s
  S1 + S2:
    set: {model.stages: [1, 2]}
    printed: 0.91 | 0.82 | 0.94 | 0.82 | 0.76 | 0.95 | 11,247,904 | 598.24 s
  Proposed work:
    set: {model.stages: [1, 2, 3, 4]}
    printed: 0.90 | 0.90 | 0.90 | 0.81 | 0.80 | 0.96 | 18,413,048 | 608.30 s
finding: The parameter counts fit four modules on the stages' outputs, and not the module inside
  every MBConv block that the paper's text describes.
claims:
  - {row: Proposed work, measure: auroc, over: [EfficientNetB3]}
  - {row: Proposed work, measure: sensitivity, over: [EfficientNetB3]}
