"""The Jinja templates, and in include/ the device library that they instantiate."""
