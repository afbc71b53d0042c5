paper: EfficientNet-B3 with SE, residual refinement and G-RAN, doi:10.3390/medicina61112036
recipe: se_hybrid
data: tn5000
cases: 5000
set:
  data.split.val: 0.1  # chosen: Sec. 3.1 has 70/10/20, and Sec. 2.2.3 has 70/20/10
  data.split.test: 0.2
  data.split.group: image  # chosen: the split is called patient-level, but TN5000 has no patient ids
# A fifth of the paper's 3,572 malignant and 1,428 benign images.
tested: {positives: 714, negatives: 286}
controls:
  Oversampling for G-RAN:
    set: {model.transfer.sampling: oversample, model.phase.sampling: oversample}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
