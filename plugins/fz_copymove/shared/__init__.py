"""What `clone` and `reuse` share: keypoints, alignment and growth, over two pictures or one against itself."""
