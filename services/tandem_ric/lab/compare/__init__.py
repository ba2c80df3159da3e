"""`tandem compare`: controllers run on the same traffic, and a report that compares them."""
