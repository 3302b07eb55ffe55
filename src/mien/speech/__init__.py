"""Voice activity, speakers and transcripts."""
