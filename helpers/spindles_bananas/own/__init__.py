"""The analysis of a reader's data: Table -> ModelSpec -> Fit -> Finding -> Verdict."""
