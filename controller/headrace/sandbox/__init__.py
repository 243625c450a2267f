"""A real one-node cluster on this machine."""
