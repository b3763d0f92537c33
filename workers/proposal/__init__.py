"""Making children: loading a proposal's inputs, running its strategy, and calling the models.

The strategies themselves, with their prompts and parsers, are in `pipelines.strategies`.
"""
