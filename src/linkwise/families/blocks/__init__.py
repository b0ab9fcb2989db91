"""Block models: nodes fall into groups, and the groups decide the chance of a link."""
