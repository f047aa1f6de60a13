"""The most accurate model: a Gaussian process, boosted trees and MLPs on shared 2D features."""
