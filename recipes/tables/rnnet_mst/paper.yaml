paper: ResNet-50 with multi-scale transformer blocks, doi:10.3390/diagnostics16101574
recipe: rnnet_mst
data: node21
cases: 4882
set: {data.split.group: image}
tested: {positives: 217, negatives: 568}
controls:
  ResNet-50, weighted, 50 epochs:
    recipe: resnet50
    set:
      model.tuning.epochs: 50
      model.tuning.class_weights: before
  Without blocks: {set: {model.stages: []}}
  Without attention: {set: {model.attention: false}}
  thumbnail_neighbour: {recipe: thumbnail_neighbour}
