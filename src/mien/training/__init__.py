"""Recipe + corpora -> model; model + corpus -> scores."""
