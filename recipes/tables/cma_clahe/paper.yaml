paper: Improving Deep Learning Based Lung Nodule Classification Through Optimized Adaptive
  Intensity Correction
recipe: clahe_resnet50
data: luna16
cases: 2702
set: {data.split.val: 0.1, data.split.test: 0.2}
tested: {positives: 444, negatives: 444}
controls:
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
