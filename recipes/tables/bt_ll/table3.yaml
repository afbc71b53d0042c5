title: Filter coefficients, and Figures 5 to 8
study: coefficients
truncated: false
columns: [lag_b0, lag_b1, lag_a0, lag_a1, lag_pole, edge_b0, edge_b1, edge_a0, edge_a1]
recovered: [lag_b0, lag_b1, lag_a0, lag_a1, lag_pole]
rows:
  T1 = 0.1, T2 = 0.1:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.1}
    printed: 1.04 | 0.96 | 1.20 | 0.80 | -0.6667 | 1.20 | 0.80 | 2.00 | 0.00
  T1 = 0.1, T2 = 0.2:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.2}
    printed: 1.04 | 0.96 | 1.20 | 0.80 | -0.6667 | 1.40 | 0.60 | 3.00 | -1.00
  T1 = 0.1, T2 = 0.3:
    set: {model.compensator.t1: 0.1, model.compensator.t2: 0.3}
    printed: 1.04 | 0.96 | 1.20 | 0.80 | -0.6667 | 1.60 | 0.40 | 4.00 | -2.00
  T1 = 0.2, T2 = 0.1:
    set: {model.compensator.t1: 0.2, model.compensator.t2: 0.1}
    printed: 1.08 | 0.92 | 1.40 | 0.60 | -0.4286 | 1.20 | 0.80 | 2.00 | 0.00
  T1 = 0.2, T2 = 0.2:
    set: {model.compensator.t1: 0.2, model.compensator.t2: 0.2}
    printed: 1.08 | 0.92 | 1.40 | 0.60 | -0.4286 | 1.40 | 0.60 | 3.00 | -1.00
  T1 = 0.2, T2 = 0.3:
    set: {model.compensator.t1: 0.2, model.compensator.t2: 0.3}
    printed: 1.08 | 0.92 | 1.40 | 0.60 | -0.4286 | 1.60 | 0.40 | 4.00 | -2.00
  T1 = 0.3, T2 = 0.1:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.1}
    printed: 1.12 | 0.88 | 1.60 | 0.40 | -0.2500 | 1.20 | 0.80 | 2.00 | 0.00
  T1 = 0.3, T2 = 0.2:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.2}
    printed: 1.12 | 0.88 | 1.60 | 0.40 | -0.2500 | 1.40 | 0.60 | 3.00 | -1.00
  T1 = 0.3, T2 = 0.3:
    set: {model.compensator.t1: 0.3, model.compensator.t2: 0.3}
    printed: 1.12 | 0.88 | 1.60 | 0.40 | -0.2500 | 1.60 | 0.40 | 4.00 | -2.00
finding: "The paper's equations do not give its Table 3: at T1 = 0.1, Eq. 5 gives a lag b0 of 2.00,
  where the table has 1.04. The recipe's lag filter follows the table."
