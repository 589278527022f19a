"""What the tests share: devices, forced kernels, the emulator and the measures of accuracy."""
