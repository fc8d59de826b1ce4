"""From a config to trials to rows: the schema, splits, running, and the store."""
