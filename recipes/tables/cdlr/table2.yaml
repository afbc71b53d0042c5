title: The five models, with DeLong's tests
against: CDLR
columns: [auroc@train, auroc, accuracy, sensitivity, specificity, precision, npv, delong_p]
rows:
  Clinical:
    set: {model.inputs: clinical}
    printed: n/a | n/a | n/a | n/a | n/a | n/a | n/a | <0.05
  Rad:
    set: {model.inputs: rad}
    printed: 0.857 | 0.845 | n/a | n/a | n/a | n/a | n/a | <0.05
  DTL:
    set: {model.inputs: dtl}
    printed: n/a | n/a | n/a | n/a | n/a | n/a | n/a | <0.05
  DLR:
    set: {model.inputs: dlr}
    printed: n/a | n/a | n/a | n/a | n/a | n/a | n/a | >0.05
  CDLR:
    printed: 0.987 | 0.924 | 0.877 | 0.871 | 0.897
controls:
  lesion_size: {recipe: lesion_size}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
claims:
  - {row: CDLR, measure: auroc}
  - {row: CDLR, measure: auroc, over: [Clinical, Rad, DTL]}
notes:
  - The values are from the paper's prose and abstract. The table's others were not available.
  - The paper's validation set chooses nothing, so it is the test part here.
