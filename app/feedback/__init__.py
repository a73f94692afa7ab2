"""Records, imports and exports what users say of searches."""
