"""The parts of the classifier: labels, latent functions, their choice and their calibration."""
