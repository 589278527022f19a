"""PyTorch: tensors as memory for kernels, an operator for each op, and autograd."""
