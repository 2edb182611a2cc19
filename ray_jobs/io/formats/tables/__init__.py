"""CSV files and spreadsheets, which have rows of cells below a header."""
