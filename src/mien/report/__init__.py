"""Results and scores as pages, plots and other tools' files."""
