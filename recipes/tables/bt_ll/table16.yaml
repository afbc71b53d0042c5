title: DeLong's test of the component ablations
truncated: false
against: Full proposed
columns: [auroc, auroc@gap, delong_z, delong_p, delong_p_holm]
rows:
  Full proposed: {printed: 0.9522}
  Lag only:
    set: {model.compensator.branches: lag}
    printed: 0.9423 | +0.0099 | 0.7114 | 0.4768 | 0.6965
  Lead only:
    set: {model.compensator.branches: lead}
    printed: 0.9361 | +0.0161 | 0.9380 | 0.3483 | 0.6965
  Without spatial filters:
    set: {model.compensator.spatial_filters: false}
    printed: 0.9677 | -0.0155 | -1.9514 | 0.0510 | 0.1530
claims: []
