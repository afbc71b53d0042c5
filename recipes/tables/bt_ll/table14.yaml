title: Paired bootstrap of the component ablations
truncated: false
against: Proposed
columns: [balanced_accuracy, sensitivity, specificity, auroc,
          balanced_accuracy@gap, sensitivity@gap, specificity@gap, auroc@gap]
rows:
  Proposed:
    printed: 0.8802 | 0.8250 | 0.9355 | 0.9522
  Lag only:
    set: {model.compensator.branches: lag}
    printed: 0.8968 | 0.8500 | 0.9435 | 0.9423
      | -0.0165 (-0.0625 to 0.0305) | -0.0250 (-0.1081 to 0.0588)
      | -0.0081 (-0.0513 to 0.0317) | +0.0099 (-0.0130 to 0.0383)
  Lead only:
    set: {model.compensator.branches: lead}
    printed: 0.8754 | 0.7750 | 0.9758 | 0.9361
      | +0.0048 (-0.0308 to 0.0452) | +0.0500 (0.0000 to 0.1250)
      | -0.0403 (-0.0840 to -0.0079) | +0.0161 (-0.0131 to 0.0495)
  Without spatial filters:
    set: {model.compensator.spatial_filters: false}
    printed: 0.8254 | 0.6750 | 0.9758 | 0.9677
      | +0.0548 (-0.0055 to 0.1212) | +0.1500 (0.0333 to 0.2745)
      | -0.0403 (-0.0840 to -0.0079) | -0.0155 (-0.0337 to -0.0002)
claims:
  - {row: Proposed, measure: sensitivity, over: [Without spatial filters]}
notes:
  - The proposed model has Table 4's AUROC here, but finds 33 of the 40 positives, against 36
    there. One threshold cannot give both.
