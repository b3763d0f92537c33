"""The fixed ladder: a train minibatch, then growing prefixes of val, with a gate after each."""
