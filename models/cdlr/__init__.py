"""Clinical, deep and radiomic features in an SVM, doi:10.3389/fonc.2026.1786674."""
