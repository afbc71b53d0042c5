title: Cochran's Q and McNemar's test of the stages
against: Proposed work
columns: [mcnemar_p, mcnemar_p_holm]
rows:
  Proposed work:
    columns: [models, cases, cochran_q, cochran_df, cochran_p, pairs, significant, significant_holm]
    printed: 9 | 164 | 11.854 | 8 | 0.1579 | 8 | 0 | 0
  EfficientNetB3: {set: {model.stages: []}}
  S1: {set: {model.stages: [1]}}
  S1 + S2 + S3: {set: {model.stages: [1, 2, 3]}}
  S2: {set: {model.stages: [2]}}
  S3: {set: {model.stages: [3]}}
  S2 + S3: {set: {model.stages: [2, 3]}}
  S4: {set: {model.stages: [4]}}
  S1 + S2: {set: {model.stages: [1, 2]}}
