paper: Clinical, deep and radiomic features in an SVM, doi:10.3389/fonc.2026.1786674
recipe: cdlr
private: true
data: breast_usg  # chosen: public ultrasound with masks and clinical columns stands in
cases: 252
set:
  model.feature_set: paper  # recovered: the filters and features that give the paper's 1,561
  data.split.val: 0.16  # chosen: a fifth of the stated 80% selects the deep model
  data.split.test: 0.2
  predict_train: true
tested: {cases: 122}
