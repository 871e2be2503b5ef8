"""What a picture can show: the one check that every picture from above passes, and the correction of its tones."""
