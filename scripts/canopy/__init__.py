"""Trains and measures the built-in `canopy` model.

The model works at 0.1 m per pixel, on corrected pictures, and scores each cell of 0.8 m in these steps.

1. Colour: the green chromatic coordinate, redness, brightness and the share of pale twigs, at several sizes, against
   the greenest 30% of the frame or, if even that is yellow, against the green that it should be.
2. CNN: MobileNetV4-small after CLAHE, cut at a stride of 16 px.
3. Screen: a small network on those two says crown, declining crown, palm or ground.
4. ViT: DINOv2-small, before CLAHE, in windows of 19 m around the cells that pass, with a token to 1.4 m.
5. Study: a network, an RBF SVM and LightGBM on all the features, averaged in log odds.
6. Second look: cells that are still doubtful are studied again, upside down, in a window centred on them.
7. Smoothing: a blur over about one crown. Cells at the picture's edge need more evidence.

A fixed measure of how pale and red a crown is then fills up to a quarter of what is left of the scale.
"""
