"""The running operator: Kopf wiring, workers, metrics and alert delivery."""
