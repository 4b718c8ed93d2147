"""Files, threads, progress and the cluster: what any program needs."""
