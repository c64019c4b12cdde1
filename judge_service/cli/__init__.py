"""The command line. Each command parses, calls and prints, and imports its work only when it runs."""
