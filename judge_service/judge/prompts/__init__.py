"""How a question is put into words for a judge."""
