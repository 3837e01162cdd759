"""The features service: frames in, features out."""
