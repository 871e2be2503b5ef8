"""The stages of a survey: check pictures, sample, align, choose and score."""
