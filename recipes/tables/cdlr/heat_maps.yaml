title: Grad-CAM of the deep model (Figure 7)
columns: [heat_in_lesion, heat_in_lesion_uniform]
rows:
  DTL: {set: {model.inputs: dtl}}
