"""Which model is better: pairing files of replies, and the leaderboard that their verdicts make."""
