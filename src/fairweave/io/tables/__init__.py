"""Tables, images and embeddings."""
