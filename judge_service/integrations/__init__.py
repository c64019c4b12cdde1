"""Adapters for trainers and eval tools. Each scores in this process, or through the service at `url`."""
