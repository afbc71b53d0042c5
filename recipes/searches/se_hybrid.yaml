# The hybrid paper's own search (Sec. 2.4). A map is a range, and a list is a set of choices.
recipe: se_hybrid
space:
  model.phase.learning_rate: {low: 1.0e-5, high: 1.0e-3, log: true}
  model.dropout: {low: 0.3, high: 0.5}
  model.phase.unfrozen: [1, 2, 3]
