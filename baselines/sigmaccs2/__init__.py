"""SigmaCCS2: edge-conditioned convolutions on a molecular graph and on its 3D line graph."""
