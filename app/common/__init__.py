"""What all capabilities share: settings, errors, limits, stores, caches and reading tables."""
