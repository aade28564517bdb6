"""Times each job beside its baseline."""
