"""Results and scores as pages, plots and exports."""
