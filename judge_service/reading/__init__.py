"""What a model's own reply is, what it commits to, and the words of each language. All graders read here."""
