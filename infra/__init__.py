"""The edge: Redis, the broker, the models and the embedded stack."""
