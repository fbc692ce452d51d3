"""Finding objects other than faces, with the detector that a trained model carries."""
