title: Ablation of CLAHE, CutMix and pretraining
columns: [accuracy, precision, sensitivity, f1]
rows:
  Baseline (raw CT):
    set: {model.enhancer: identity, model.phase.cutmix: 0.0}
    printed: 95.00% | 97.00% | 96.00% | 96.50%
  Enhancement only:
    set: {model.phase.cutmix: 0.0}
    printed: 97.50% | 97.80% | 97.20% | 97.50%
  CutMix only:
    set: {model.enhancer: identity}
    printed: 96.50% | 97.10% | 96.00% | 96.55%
  Full model:
    printed: 99.00% | 98.88% | 99.10% | 99.00%
  No transfer learning:
    set: {model.pretrained: false}
    printed: 94.00% | 93.50% | 93.80% | 93.65%
controls:
  ResNet-50 at clip 2: {set: {model.enhancer: clahe_usual}}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
claims:
  - {row: Full model, measure: accuracy, over: [Baseline (raw CT), Enhancement only, CutMix only, No transfer learning]}
  - {row: Enhancement only, measure: accuracy, over: [Baseline (raw CT)]}
