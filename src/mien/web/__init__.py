"""Analysis in a browser and over HTTP."""
