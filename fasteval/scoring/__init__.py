"""From rows and predictions to a report's figures."""
