"""The Go and Jinja template engines. `headrace.core.rendering` is the way in."""
