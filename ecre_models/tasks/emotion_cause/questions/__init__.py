"""MM-R's questions, as either architecture is asked them in training and in inference."""
