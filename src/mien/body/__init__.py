"""ECG, breathing and heart rate."""
