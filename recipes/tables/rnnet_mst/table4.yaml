# recovered: 785 test cases and the class weights fit NODE21's 5,224 box rows, not its 4,882 images.
# chosen: An image counts once. In the rows by box it counts once for each nodule, as printed counts do.
title: Nodules of all sizes
tested: {positives: 217, negatives: 0}
columns: [sensitivity]
rows:
  ResNet-50: {recipe: resnet50, printed: 81.1%}
  RNNet-MST: {printed: 89.9%}
  ResNet-50 by box:
    recipe: resnet50
    options: {count: boxes}
    columns: &counts [sensitivity, positives, tp, fn]
    printed: 81.1% | 217 | 176 | 41
  RNNet-MST by box:
    options: {count: boxes}
    columns: *counts
    printed: 89.9% | 217 | 195 | 22
claims:
  - {row: RNNet-MST, measure: sensitivity, over: [ResNet-50]}
notes:
  - The values are from the paper's prose.
  - Of the same 217 positives, the two models find 176 and 195 here, and 187 and 202 in Table 1. One
    run at one threshold cannot give both tables.
