"""The arrays that panels draw: frames turned into images, marginals and points."""
