"""Programs that run inside task pods."""
