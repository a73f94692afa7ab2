"""What every use case needs: the stores, jobs, models and snapshots."""
