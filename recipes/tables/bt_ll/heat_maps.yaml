title: Grad-CAM against outlines (Figures 3 and 4)
columns: [heat_in_lesion, heat_in_lesion_uniform]
rows:
  Proposed model: {}
controls: {}
