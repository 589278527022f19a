import os

from support.toolchains import TEST_CACHE

# PyTorch would otherwise keep the graphs of other checkouts.
os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(TEST_CACHE.with_name("inductor")))
# Before JAX starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ["XLA_FLAGS"] = (
    f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count=4"
)
