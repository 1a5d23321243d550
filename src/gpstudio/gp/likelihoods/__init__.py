"""How a latent value becomes an observation."""
