"""What this paper's tables measure beyond the common metrics."""

MEASUREMENTS = {
    "odds_ratio_male": "Odds ratio of male sex",
    "features_extracted": "Radiomic features",
    "features_selected": "Features kept",
    "svm_c": "SVM C",
}
