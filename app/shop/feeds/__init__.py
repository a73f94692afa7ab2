"""Shops' product feeds: reading them, and making the library match one."""
