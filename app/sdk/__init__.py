"""`likewise.Library` and `likewise.Client`: one set of methods, in this process or over HTTP."""
