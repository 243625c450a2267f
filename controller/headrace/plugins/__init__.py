"""The built-in tasks and hooks: programs that run inside task pods, as `python -m headrace.plugins NAME`.

Private to Headrace. Their settings are public (docs/plugins.md), and so is `headrace.task`.
"""
