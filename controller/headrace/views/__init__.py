"""Read models that the command line and the page share."""
