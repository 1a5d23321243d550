"""The saved model's format. Its keys are written out here, and follow no class or field."""
