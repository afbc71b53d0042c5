title: Odds ratios of the clinical variables
columns: [odds_ratio_male]
listings: [odds_ratios]
rows:
  Clinical: {set: {model.inputs: clinical}, printed: 0.338}
notes:
  - One odds ratio is in the paper's prose. The table's other values were not available.
  - The paper's five predictors are sex, location, angle, bronchial sign and CYFRA21-1. Other data
    has other variables, which are listed on their own.
