title: Sensitivity to the time constants T1 and T2
columns: [accuracy, precision, sensitivity, f1, auroc, mcc]
rows:
  T1 = 0.1, T2 = 0.1:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.1}
    printed: 0.90 | 0.77 | 0.85 | 0.81 | 0.94 | 0.74
  T1 = 0.1, T2 = 0.2:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.2}
    printed: 0.92 | 0.88 | 0.80 | 0.84 | 0.92 | 0.79
  T1 = 0.1, T2 = 0.3:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.3}
    printed: 0.90 | 0.76 | 0.87 | 0.81 | 0.92 | 0.75
  T1 = 0.2, T2 = 0.2:
    set: {model.compensator.t1: 0.2, model.compensator.t2: 0.2}
    printed: 0.89 | 0.77 | 0.77 | 0.77 | 0.94 | 0.70
  T1 = 0.2, T2 = 0.3:
    set: {model.compensator.t1: 0.2, model.compensator.t2: 0.3}
    printed: 0.91 | 0.86 | 0.77 | 0.81 | 0.94 | 0.76
  T1 = 0.3, T2 = 0.1:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.1}
    printed: 0.91 | 0.82 | 0.82 | 0.82 | 0.94 | 0.76
  T1 = 0.3, T2 = 0.2:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.2}
    printed: 0.92 | 0.84 | 0.82 | 0.83 | 0.94 | 0.78
  T1 = 0.3, T2 = 0.3:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.3}
    printed: 0.92 | 0.86 | 0.82 | 0.84 | 0.95 | 0.79
claims: []
