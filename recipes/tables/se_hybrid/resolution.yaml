title: Input resolution (Sec. 3.5)
against: 300 px
columns: [accuracy, auroc, training_time, accuracy@gap]
rows:
  224 px: {set: {data.image_size: 224}}
  300 px: {}
  512 px: {set: {data.image_size: 512}}
controls: {}
claims:
  - {row: 300 px, measure: accuracy, over: [224 px]}
notes:
  - A budget that caps the image size at 224 px or less trains all three rows at one size.
