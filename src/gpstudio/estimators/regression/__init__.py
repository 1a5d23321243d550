"""What stands behind GaussianProcessRegressor."""
