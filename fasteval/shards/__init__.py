"""Where rows live, and how a function runs over them. A shard holds the same users from every input."""
