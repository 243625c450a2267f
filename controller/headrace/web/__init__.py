"""The page of `headrace ui`: a server on loopback, and the files that it hands to the browser.

Its routes serve that page alone, and are not a public API.
"""
