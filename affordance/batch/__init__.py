"""Many photos or frames in one run."""
