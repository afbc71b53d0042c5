# recovered: 785 test cases and the class weights fit NODE21's 5,224 box rows, not its 4,882 images.
# chosen: An image counts once. In the rows by box it counts once for each nodule, as printed counts do.
title: RNNet-MST against ResNet-50
against: RNNet-MST
columns: [accuracy, sensitivity, f1, accuracy@gap, sensitivity@gap, f1@gap, mcnemar_p]
rows:
  ResNet-50:
    recipe: resnet50
    printed: &baseline n/a | 86.18% | n/a | 0.51% | 6.91% | 1.50%
  RNNet-MST:
    printed: &proposed 95.16% | 93.09% | 91.40%
  ResNet-50 by box:
    recipe: resnet50
    options: {count: boxes}
    against: RNNet-MST by box
    printed: *baseline
  RNNet-MST by box:
    options: {count: boxes}
    against: RNNet-MST by box
    printed: *proposed
claims:
  - {row: RNNet-MST, measure: sensitivity, over: [ResNet-50]}
  - {row: RNNet-MST, measure: f1, over: [ResNet-50]}
notes:
  - The values are from the paper's prose. The table's others were not available.
  - The paper reports no test. For recall, which is its claim, its scores imply 187 and 202 of 217, so
    the exact McNemar p lies between 0.00006 and 0.036. For accuracy, the column here, it is at
    least 0.56.
