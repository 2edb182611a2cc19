"""Everything about Ray, Arrow and storage: the jobs that train and apply `ecre_models`."""
