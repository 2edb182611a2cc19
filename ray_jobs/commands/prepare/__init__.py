"""`ecre prepare`: public benchmarks as labelled Parquet."""
