"""JAX: a primitive for each op, which lowers to a custom call through XLA's FFI."""
