title: Attention maps and Grad-CAM against boxes
columns: [heat_in_lesion, heat_in_lesion_uniform]
rows:
  ResNet-50: {recipe: resnet50}
  RNNet-MST: {columns: [heat_in_lesion, heat_in_lesion_uniform, heat_in_lesion_attention]}
controls: {}
