"""The abstract parts that methods are made of."""
