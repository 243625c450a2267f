"""Headrace runs data pipelines on Kubernetes.

The public Python interface is `headrace.task`, the helper for scripts in task pods. Every other module is private.
"""
