"""Find a reply's final answer, and compare it with a target."""
