"""The two papers' protocols: classifiers, learning by confusion, features and the CNN."""
