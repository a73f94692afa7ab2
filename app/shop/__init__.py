"""A shop: its feeds, its storefront and its experiments."""
