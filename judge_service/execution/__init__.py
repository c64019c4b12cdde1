"""Where work runs: on the background loop, in threads, in killable workers or in forks. `policy` decides."""
