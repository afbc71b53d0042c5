# recovered: 785 test cases and the class weights fit NODE21's 5,224 box rows, not its 4,882 images.
# chosen: An image counts once. In the rows by box it counts once for each nodule, as printed counts do.
# recovered: A nodule is small if either side is under 70 px at 1024 px, which gives 171 of 217.
title: Small nodules
tested: {positives: 171, negatives: 0, subset: small}
columns: [sensitivity@small]
rows:
  ResNet-50: {recipe: resnet50, printed: 80.7%}
  RNNet-MST: {printed: 93.0%}
  ResNet-50 by box:
    recipe: resnet50
    options: {count: boxes}
    columns: &counts [sensitivity@small, positives@small, tp@small, fn@small]
    printed: 80.7% | 171 | 138 | 33
  RNNet-MST by box:
    options: {count: boxes}
    columns: *counts
    printed: 93.0% | 171 | 159 | 12
claims:
  - {row: RNNet-MST, measure: sensitivity@small, over: [ResNet-50]}
notes:
  - The values are from the paper's prose.
