"""The training itself: the Trainer, its optimiser, budget and validation. `running.run_loop` does it all."""
