"""`ecre experiment`: the rows of a table, each trained over folds and seeds, and scored."""
