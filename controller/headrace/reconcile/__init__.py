"""Decisions: (what is observed, now) -> (status, actions, wake-up time). No I/O."""
