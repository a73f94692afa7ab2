"""The page: plain ES modules and CSS, with no build step."""
