# Words and names, a letter at a time.
tokenization: letter
metric_for_best_model: cer
