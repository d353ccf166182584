"""The figures that an evaluation gives, and their names in a table."""

COLUMNS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "MCC",
    "kappa": "Kappa",
    "include_rate": "Share kept",
    "utility": "Utility",
    "auc": "AUC",
}
