"""The methods of Rivera and Martinez's "Learning Deformable Shape Manifolds", as published."""

from edge_shape.manifolds.recipe import train_paper

__all__ = ["train_paper"]
