"""Each module here has a table `CASES`, from a name to a function that takes a Bench and yields Rows."""
