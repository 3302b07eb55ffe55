"""Read expressed emotion and sentiment from voice, face, words and body signals."""
