"""A recipe trained many times, by fold, seed and corpus, with every stage scored on test."""
