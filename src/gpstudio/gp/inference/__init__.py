"""How the latent functions are fitted: on whole matrices, or on each row's neighbours."""
