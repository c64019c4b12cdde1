"""The ways to reach a judge. Each is a `base.Backend`."""
