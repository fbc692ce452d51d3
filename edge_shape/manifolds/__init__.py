"""Rivera and Martinez's "Learning Deformable Shape Manifolds", as published."""

from edge_shape.manifolds.methods.recipe import train_paper

__all__ = ["train_paper"]
