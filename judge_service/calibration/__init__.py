"""Checking a judge against labels: reading them, measuring agreement, and a review in progress."""
