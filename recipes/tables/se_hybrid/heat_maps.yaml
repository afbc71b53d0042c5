title: Grad-CAM (Figure 5) and G-RAN's FID
columns: [heat_in_lesion, heat_in_lesion_uniform, fid]
rows:
  Hybrid: {printed: 0.84 | n/a | 18.6}
controls: {}
