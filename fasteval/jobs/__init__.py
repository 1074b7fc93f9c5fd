"""One file a job, and the steps that jobs share."""
