title: Parameters and GFLOPs by stage
study: complexity
truncated: false
columns: [parameters_keras, gflops]
recovered: [parameters_keras]
rows:
  EfficientNetB3: {set: {model.stages: []}, printed: 11.24 M | 4.004}
  S1: {set: {model.stages: [1]}, printed: 11.24 M | 4.046}
  S2: {set: {model.stages: [2]}, printed: 11.24 M | 4.027}
  S3: {set: {model.stages: [3]}, printed: 11.29 M | 4.046}
  S4: {set: {model.stages: [4]}, printed: 18.34 M | 5.426}
  S1 + S2: {set: {model.stages: [1, 2]}, printed: 11.25 M | 4.069}
  S2 + S3: {set: {model.stages: [2, 3]}, printed: 11.30 M | 4.069}
  S1 + S2 + S3: {set: {model.stages: [1, 2, 3]}, printed: 11.31 M | 4.111}
  Proposed: {set: {model.stages: [1, 2, 3, 4]}, printed: 18.41 M | 5.533}
finding: The parameter counts fit four modules on the stages' outputs, and not the module inside
  every MBConv block that the paper's text describes.
notes:
  - Parameters include BatchNorm's running statistics, as in Keras.
  - GFLOPs here count convolutions and matrix products alone, a multiply-add as two.
