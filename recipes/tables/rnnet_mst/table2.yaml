# recovered: 785 test cases and the class weights fit NODE21's 5,224 box rows, not its 4,882 images.
# chosen: An image counts once. In the rows by box it counts once for each nodule, as printed counts do.
title: Precision and recall of the nodule class
columns: [precision, sensitivity, f1]
rows:
  ResNet-50: {recipe: resnet50, printed: 0.94 | 0.86}
  RNNet-MST: {printed: 0.90 | 0.93}
  ResNet-50 by box:
    recipe: resnet50
    options: {count: boxes}
    columns: &counts [precision, sensitivity, tp, fn, fp, tn]
    printed: 0.94 | 0.86 | 187 | 30 | 12 | 556
  RNNet-MST by box:
    options: {count: boxes}
    columns: *counts
    printed: 0.90 | 0.93 | 202 | 15 | 23 | 545
claims:
  - {row: RNNet-MST, measure: sensitivity, over: [ResNet-50]}
notes:
  - Precision and recall are from the paper's prose. The table's other values were not available.
  - The counts are not in the prose. They are recovered from Table 1's percentages.
