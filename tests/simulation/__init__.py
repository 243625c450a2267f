"""The real engine and reconcilers on virtual time, against a model of a cluster. docs/guarantees.md describes it."""
