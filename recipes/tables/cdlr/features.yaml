title: Features extracted and kept (Figure 3)
columns: [features_selected, features_extracted]
listings: [selection]
recovered: [features_extracted]
rows:
  Rad: {set: {model.inputs: rad}, printed: 13 | 1561}
  DTL: {set: {model.inputs: dtl}, columns: [features_selected], printed: 13}
  DLR: {set: {model.inputs: dlr}, printed: 31 | 1561}
