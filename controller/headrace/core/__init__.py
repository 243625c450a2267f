"""Pure rules of time, data and templates."""
