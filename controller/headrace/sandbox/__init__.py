"""A real one-node Kubernetes cluster that needs no Docker, no registry and nothing installed on the system."""
