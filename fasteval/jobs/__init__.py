"""One file a command. The steps that they share live in the layers below."""
