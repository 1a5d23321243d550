"""The scikit-learn faces, preprocessing and the automatic choice of model."""
