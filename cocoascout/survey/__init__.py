"""From frames to a results folder: sample, align, choose, score, store."""
